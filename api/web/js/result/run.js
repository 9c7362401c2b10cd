// One job's result, as lanes to show and play.

import { fileOf, nameTalker } from "../api.js";
import { Track } from "../audio/track.js";
import { hueOf } from "./colors.js";

export const segmentAt = (segments, seconds) => segments.find(({ start, end }) => start <= seconds && seconds < end);

/**
 * A lane has a kind ("mixture", "talker" or "residual"), a name, a track, segments of speech, and other sounds.
 * Its `person` is shared with its counterpart in a run beside it. Fires "change" when a name is saved, or fails to be.
 */
export class Run extends EventTarget {
  /** Names that are typed but not saved, by lane. */
  #typed = new Map();
  #saving = Promise.resolve();

  /** `letter` tells it from the run beside it, if there is one. */
  constructor(job, { peaks, seconds_per_peak: secondsPerPeak }, letter, signal) {
    super();
    const { output, talkers, unassigned, sounds } = job.result;
    const lane = (kind, id, fileName, rest) => {
      const file = fileOf(job, fileName);
      const track = new Track(file, output, peaks[id], secondsPerPeak, signal);
      return { run: this, kind, id, person: id, file, track, sounds: [], ...rest };
    };
    this.job = job;
    this.letter = letter;
    this.mixture = lane("mixture", "mixture", output.mixture, { name: "Original", segments: [] });
    this.residual = lane("residual", "residual", output.residual, { name: "Leftover", segments: unassigned, sounds });
    this.talkers = talkers.map((talker) => {
      // Not the place in the list: a correction leaves gaps, so that nobody changes number or colour.
      const number = Number(talker.id.split("-").at(-1));
      return lane("talker", talker.id, talker.track, {
        talker,
        segments: talker.segments,
        number,
        hue: hueOf(number - 1),
        defaultName: `Talker ${number}`,
        name: talker.name ?? `Talker ${number}`,
      });
    });
    this.lanes = [this.mixture, ...this.talkers, this.residual];
  }

  get hasUnsavedNames() {
    return this.#typed.size > 0;
  }

  typeName(lane, name) {
    this.#typed.set(lane, name);
  }

  /** Whether all are saved. One that is not stays typed, and its lane gets a `nameProblem`. */
  saveNames() {
    // In turn, so that the last name typed is the one that stays.
    this.#saving = this.#saving.then(async () => {
      for (const [lane, name] of [...this.#typed]) {
        lane.nameProblem = await this.#save(lane, name).catch((problem) => problem);
        this.dispatchEvent(new Event("change"));
      }
      return !this.hasUnsavedNames;
    });
    return this.#saving;
  }

  async #save(lane, name) {
    if (name !== (lane.talker.name ?? "") || lane.nameProblem?.isPassing) {
      const { result, files } = await nameTalker(this.job.id, lane.id, name || null);
      Object.assign(
        lane.talker,
        result.talkers.find((talker) => talker.id === lane.id),
      );
      lane.name = lane.talker.name ?? lane.defaultName;
      this.job.files = files;
    }
    if (this.#typed.get(lane) === name) this.#typed.delete(lane);
  }
}
