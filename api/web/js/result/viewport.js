// The stretch of time that the timeline shows.

// Closer than this, the peaks would show as steps.
const FEWEST_PEAKS = 120;
const SHORTEST_SECONDS = 3;
// More than the playhead moves between two frames.
const JUMP_SECONDS = 0.5;

/** Fires "change". */
export class Viewport extends EventTarget {
  start = 0;
  #shortest;
  #playhead = 0;

  constructor(duration, secondsPerPeak) {
    super();
    this.duration = this.span = duration;
    this.#shortest = Math.max(FEWEST_PEAKS * secondsPerPeak, SHORTEST_SECONDS);
  }

  get isZoomed() {
    return this.span < this.duration;
  }

  canZoom = (factor) => this.span / factor >= this.#shortest && this.span / factor <= this.duration;
  shareAt = (seconds) => (seconds - this.start) / this.span;
  secondsAt = (share) => this.start + share * this.span;

  zoom(factor, around) {
    if (!this.canZoom(factor)) return;
    this.span /= factor;
    this.moveTo(around - this.span / 2);
  }

  /** Turns the page when the playhead leaves the view, or jumps. A view that was panned away from it stays. */
  follow(seconds) {
    const shows = (time) => this.shareAt(time) >= 0 && this.shareAt(time) <= 1 + 1e-9;
    const isFollowing = shows(this.#playhead) || Math.abs(seconds - this.#playhead) > JUMP_SECONDS;
    this.#playhead = seconds;
    if (isFollowing && !shows(seconds)) this.moveTo(seconds - this.span / 10);
  }

  moveTo(start) {
    this.start = Math.min(Math.max(start, 0), this.duration - this.span);
    this.dispatchEvent(new Event("change"));
  }
}
