// Gives the page an audio clock that runs only when a test says so, and keeps what the loudspeakers would have played.

const SECONDS = 4;

const tap = (window.tap = { scheduledUntil: 0 });
const { start } = AudioBufferSourceNode.prototype;
let run, rendering;

window.AudioContext = class extends OfflineAudioContext {
  constructor({ sampleRate }) {
    super(1, SECONDS * sampleRate, sampleRate);
    tap.context = this;
    run = () => (rendering ? super.resume() : (rendering = this.startRendering()));
  }

  resume() {}
  close() {}
};

AudioBufferSourceNode.prototype.start = function (when, offset, duration) {
  tap.scheduledUntil = Math.max(tap.scheduledUntil, when + duration);
  return start.call(this, when, offset, duration);
};

/** Returns how many samples have been played in all. */
tap.runUntil = async (seconds) => {
  const stopping = tap.context.suspend(seconds);
  run();
  await stopping;
  return Math.round(tap.context.currentTime * tap.context.sampleRate);
};

/** Returns all that was played. */
tap.runOut = async () => {
  run();
  return (await rendering).getChannelData(0).join();
};
