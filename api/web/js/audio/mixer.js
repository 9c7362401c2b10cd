// Which lanes are heard: the original, one run's talkers without the muted ones, or a solo.

/** Fires "change". */
export class Mixer extends EventTarget {
  #original;
  /** The run whose talkers are chosen, or null for the original. A solo overrides it until it ends. */
  #run = null;
  #solo = null;
  /** By `person`, so that a mute holds in every run. */
  #muted = new Set();

  constructor(original) {
    super();
    this.#original = original;
  }

  get heard() {
    if (this.#solo) return [this.#solo];
    return this.#run ? this.#run.talkers.filter((lane) => !this.isMuted(lane)) : [this.#original];
  }

  /** The run that is being listened to, or null for the original. */
  get run() {
    return this.#solo ? (this.#solo.kind === "mixture" ? null : this.#solo.run) : this.#run;
  }

  isSolo = (lane) => this.#solo === lane;
  isMuted = (lane) => this.#muted.has(lane.person);

  /** A solo carries over to the same person, or the leftover, in another run. */
  choose(run) {
    const isOtherRun = run && this.#solo && this.run && this.run !== run;
    this.#set(run, (isOtherRun && run.lanes.find((lane) => lane.person === this.#solo.person)) || null);
  }

  toggleSolo(lane) {
    this.#muted.delete(lane.person);
    this.#set(this.#run, this.#solo === lane ? null : lane);
  }

  /** A talker cannot be taken out of the original, so muting one turns to the separated talkers. */
  toggleMute(lane) {
    if (!this.#muted.delete(lane.person)) this.#muted.add(lane.person);
    this.#set(lane.run, null);
  }

  #set(run, solo) {
    this.#run = run;
    this.#solo = solo;
    this.dispatchEvent(new Event("change"));
  }
}
