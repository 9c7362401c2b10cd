// Corrections that are picked on the timeline and not yet applied.

import { session } from "../api.js";
import { revise } from "../jobs/rerun.js";
import { hueOf } from "../result/colors.js";
import { segmentAt } from "../result/run.js";

// A drag shorter than this is a slip of the hand.
const SHORTEST_SECONDS = 0.05;

/** What is left to apply, by job, so that a look at another view loses nothing. */
const unapplied = new Map();

addEventListener("beforeunload", (event) => {
  if ([...unapplied.values()].some((list) => list.length)) event.preventDefault();
});
session.addEventListener("replaced", () => unapplied.clear());

const overlaps = (one, other) => one.start < other.end && other.start < one.end;
const rounded = (seconds) => Math.round(seconds * 100) / 100;

/**
 * A pick is {lane, start, end}, and a correction is a pick with the lane it goes `to`. That may be a new talker, who
 * has an id, a name and a hue but no track yet. Fires "change".
 */
export class Corrections extends EventTarget {
  isOpen = false;
  pick = null;

  constructor(run) {
    super();
    this.run = run;
    this.duration = run.mixture.track.samples / run.mixture.track.rate;
    const current = (lane) => run.lanes.find(({ id }) => id === lane.id) ?? lane;
    this.list = (unapplied.get(run.job.id) ?? []).map((one) => ({
      ...one,
      lane: current(one.lane),
      to: current(one.to),
    }));
  }

  toggle() {
    this.#change({ isOpen: !this.isOpen, pick: null });
  }

  /** All of a talker: moving that merges or discards them. */
  isWhole = ({ lane, start, end }) => lane.kind === "talker" && start === 0 && end === this.duration;

  /** Whether the talker is already merged into another, or discarded. */
  isGone = (lane) => this.list.some((one) => one.lane === lane && this.isWhole(one));

  /** Whether enough of the recording lies between two times. */
  spans = (start, end) => Math.min(end, this.duration) - Math.max(start, 0) >= SHORTEST_SECONDS;

  choose(lane, start, end) {
    const pick = { lane, start: Math.max(rounded(start), 0), end: Math.min(rounded(end), this.duration) };
    this.#change({ pick: this.spans(start, end) && !this.isGone(lane) ? pick : null });
  }

  chooseWhole = (lane) => this.choose(lane, 0, Infinity);

  /** Picks the turn or sound at that time, or else nothing. */
  chooseAt(lane, seconds) {
    const { start = 0, end = 0 } = segmentAt([...lane.segments, ...lane.sounds], seconds) ?? {};
    this.choose(lane, Math.floor(start * 100) / 100, Math.ceil(end * 100) / 100);
  }

  /** Whether the pick holds anything to move, once the corrections before it are made. */
  get isPickEmpty() {
    const { pick } = this;
    const arrived = this.list.filter(({ to }) => to === pick.lane);
    const held = [...(pick.lane.kind === "talker" ? pick.lane.segments : [pick]), ...arrived];
    const isTaken = (span) =>
      this.list.some(
        ({ lane, start, end }) =>
          lane === pick.lane && start <= Math.max(span.start, pick.start) && end >= Math.min(span.end, pick.end),
      );
    return !this.isWhole(pick) && !held.some((span) => overlaps(span, pick) && !isTaken(span));
  }

  /** The new talkers, in order. */
  get newcomers() {
    return [...new Set(this.list.map(({ to }) => to))].filter((lane) => !lane.track);
  }

  /** The talkers that the pick could go to. */
  get targets() {
    return [...this.run.talkers, ...this.newcomers].filter((lane) => lane !== this.pick.lane && !this.isGone(lane));
  }

  /** Moves the pick `to` a lane, or without one to a new talker. */
  add(to = { kind: "talker" }) {
    this.#change({ list: [...this.list, { ...this.pick, to }], pick: null });
  }

  remove(correction) {
    this.#change({ list: this.list.filter((one) => one !== correction) });
  }

  async apply() {
    if (!(await this.run.saveNames())) return;
    await revise(this.run.job, { edits: this.#edits() });
    this.#change({ list: [] });
  }

  /** The list as the API takes it. */
  #edits() {
    const made = new Set();
    return this.list.map((correction) => {
      const { lane, to, start, end } = correction;
      const isNew = !to.track && !made.has(to);
      made.add(to);
      if (isNew || !this.isWhole(correction)) return { move: { from: lane.id, to: isNew ? "new" : to.id, start, end } };
      return to.kind === "talker" ? { merge: [to.id, lane.id] } : { discard: lane.id };
    });
  }

  #change(values) {
    Object.assign(this, values);
    unapplied.set(this.run.job.id, this.list);
    // The service numbers new talkers on from the highest, in the order in which they come.
    const highest = Math.max(0, ...this.run.talkers.map((lane) => lane.number));
    this.newcomers.forEach((lane, index) => {
      const number = highest + index + 1;
      Object.assign(lane, { id: `talker-${number}`, number, name: `Talker ${number}`, hue: hueOf(number - 1) });
    });
    this.dispatchEvent(new Event("change"));
  }
}
