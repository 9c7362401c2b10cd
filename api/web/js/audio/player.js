// Plays many tracks on one clock.
//
// An <audio> element for each would drift, and would hold one of the six connections that a browser allows to a host.
// Instead all tracks are fetched in short stretches and always play, heard or not, so a switch is only a change of gain.

import { pause, persistently } from "../polling.js";

const STRETCH_SECONDS = 2;
const STRETCHES_AHEAD = 3;
// Time for the audio thread to hear of a new sound before it is due.
const LEAD_SECONDS = 0.05;
// The time constant of a switch: no click, and no lag that could be heard.
const FADE_SECONDS = 0.005;
// Dragging the playhead passes many places that nobody wants to hear.
const SEEK_REST_SECONDS = 0.08;
const UNNOTICED_SECONDS = 0.2;
const HIGHEST_BOOST = 10;

/** Fires "change" when it starts, stops, stalls or seeks. */
export class Player extends EventTarget {
  isPlaying = false;
  isWaiting = false;

  #tracks;
  #errors;
  #decoder;
  #context = null;
  #gains = new Map();
  #heard = new Set();
  /** {sounds, controller} by stretch number, near the playhead only. */
  #stretches = new Map();
  #pass = new AbortController();
  /** The playhead stays between these two times; `origin` is the context's time at the recording's start. */
  #from = 0;
  #until = 0;
  #origin = 0;
  /** Where playing stops. */
  #end = 0;

  constructor(tracks, { signal, errors }) {
    super();
    this.#tracks = tracks;
    this.#errors = errors;
    this.duration = Math.max(...tracks.map((track) => track.samples / track.rate));
    // At the tracks' own rate, stretches join to the sample.
    this.#decoder = new OfflineAudioContext(1, 1, Math.max(...tracks.map((track) => track.rate)));
    signal.addEventListener("abort", () => this.#close());
    this.#restart(0, 0);
  }

  get position() {
    const clock = this.#context ? this.#context.currentTime - this.#origin : 0;
    return Math.min(Math.max(clock, this.#from), this.#until);
  }

  toggle() {
    if (!this.isPlaying) return this.play(this.position < this.duration ? this.position : 0);
    this.isPlaying = false;
    this.#restart(this.position, 0);
  }

  play(from, to = this.duration) {
    this.isPlaying = true;
    this.#wake();
    this.#restart(from, 0, Math.min(to, this.duration));
  }

  seek(seconds) {
    const target = Math.min(Math.max(seconds, 0), this.duration);
    this.#restart(target, this.#stretches.has(stretchAt(target)) ? 0 : SEEK_REST_SECONDS);
  }

  hear(tracks) {
    this.#heard = new Set(tracks);
    for (const [track, { gain }] of this.#gains) {
      gain.setTargetAtTime(Number(this.#heard.has(track)), this.#context.currentTime, FADE_SECONDS);
    }
  }

  /** Browsers let sound start only from a click or a key, so the context is made here. */
  #wake() {
    if (!this.#context) {
      if (navigator.audioSession) navigator.audioSession.type = "playback"; // Or an iPhone's silent switch mutes it.
      this.#context = new AudioContext({ sampleRate: this.#decoder.sampleRate });
      // Recordings are often faint. One boost for all tracks keeps their levels comparable.
      const peak = Math.max(...this.#tracks.map((track) => Math.max(...track.peaks)));
      const master = new GainNode(this.#context, { gain: Math.min(0.9 / peak, HIGHEST_BOOST) });
      master.connect(this.#context.destination);
      for (const track of this.#tracks) {
        this.#gains.set(track, new GainNode(this.#context, { gain: Number(this.#heard.has(track)) }));
        this.#gains.get(track).connect(master);
      }
    }
    this.#context.resume();
  }

  #restart(seconds, restSeconds, end = this.duration) {
    this.#pass.abort();
    this.#pass = new AbortController();
    this.#from = this.#until = seconds;
    this.#end = end;
    this.#origin = -Infinity;
    this.#setWaiting(false);
    const { signal } = this.#pass;
    this.#run(restSeconds, signal).catch((error) => {
      if (signal.aborted) return;
      this.#errors.report(error);
      if (this.isPlaying) this.#stop(this.position);
    });
  }

  #stop(seconds) {
    this.#pass.abort();
    this.isPlaying = false;
    this.#from = this.#until = seconds;
    this.#setWaiting(false);
  }

  async #run(restSeconds, signal) {
    if (restSeconds) await pause(restSeconds);
    signal.throwIfAborted();
    const first = stretchAt(this.#from);
    this.#keepOnly(first - 1, first + STRETCHES_AHEAD + 1);
    // A whole stretch in hand prevents a stutter at the start. Fetched while paused too, so that play starts at once.
    await this.#awaited(Promise.all([this.#fetch(first), this.#fetch(first + 1)]), signal);
    if (!this.isPlaying) return;

    for (let number = first; this.#until < this.#end; number += 1) {
      // Several stretches are under way at once, or a slow round trip would set the pace.
      for (let ahead = 0; ahead < STRETCHES_AHEAD; ahead += 1) this.#fetch(number + ahead);
      this.#schedule(number, await this.#awaited(this.#fetch(number), signal), signal);
      this.#keepOnly(stretchAt(this.position) - STRETCHES_AHEAD, Infinity);
      await this.#reached(this.#until - STRETCHES_AHEAD * STRETCH_SECONDS, signal);
    }
    await this.#reached(this.#end, signal);
    this.#stop(this.#end);
  }

  /** Waits for `fetching`, and says so if the sound runs out meanwhile. */
  async #awaited(fetching, signal) {
    const stall = () => signal.aborted || this.#setWaiting(this.isPlaying);
    const timer = setTimeout(stall, (this.#until - this.position + UNNOTICED_SECONDS) * 1000);
    const fetched = await fetching.finally(() => clearTimeout(timer));
    signal.throwIfAborted();
    return fetched;
  }

  #schedule(number, sounds, signal) {
    const [start, rate] = [number * STRETCH_SECONDS, this.#context.sampleRate];
    const onSample = (seconds) => Math.round(seconds * rate) / rate;
    const from = onSample(this.#until);
    const earliest = onSample(this.#context.currentTime + LEAD_SECONDS);
    if (this.#origin + from < earliest) {
      // At the start, and after a stall, all tracks set off again together.
      this.#origin = earliest - from;
      this.#from = this.#until;
    }
    this.#until = Math.min(start + STRETCH_SECONDS, this.#end);
    sounds.forEach((sound, index) => {
      if (!sound) return;
      const source = new AudioBufferSourceNode(this.#context, { buffer: sound.buffer });
      const silence = () => source.stop();
      signal.addEventListener("abort", silence);
      source.onended = () => signal.removeEventListener("abort", silence);
      source.connect(this.#gains.get(this.#tracks[index]));
      source.start(this.#origin + from, onSample(sound.offset + from - start), Math.max(this.#until - from, 0));
    });
    this.#setWaiting(false);
  }

  async #reached(seconds, signal) {
    while (this.position < seconds && !signal.aborted) await pause(Math.max(seconds - this.position, 0.01));
    signal.throwIfAborted();
  }

  /** Each track's sound in one stretch. */
  #fetch(number) {
    if (!this.#stretches.has(number)) {
      const [controller, start] = [new AbortController(), number * STRETCH_SECONDS];
      const read = (track) => track.read(start, start + STRETCH_SECONDS, this.#decoder, controller.signal);
      const sounds = persistently(() => Promise.all(this.#tracks.map(read)), controller.signal, this.#errors.show);
      sounds.catch(() => controller.signal.aborted || this.#stretches.delete(number));
      this.#stretches.set(number, { sounds, controller });
    }
    return this.#stretches.get(number).sounds;
  }

  #keepOnly(first, last) {
    for (const [number, { controller }] of this.#stretches) {
      if (number >= first && number <= last) continue;
      controller.abort();
      this.#stretches.delete(number);
    }
  }

  #setWaiting(isWaiting) {
    this.isWaiting = isWaiting;
    this.dispatchEvent(new Event("change"));
  }

  #close() {
    this.#stop(0);
    this.#keepOnly(0, -1);
    this.#context?.close();
  }
}

const stretchAt = (seconds) => Math.floor(seconds / STRETCH_SECONDS);
