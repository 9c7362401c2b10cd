// All that the parts of a result's view share: the runs on show, what is heard, the playhead, the times in view,
// and, for a single run, its corrections.

import { fileOf, fileUrl, request } from "../api.js";
import { Mixer } from "../audio/mixer.js";
import { Player } from "../audio/player.js";
import { Corrections } from "../correct/corrections.js";
import { loadSchema } from "../options/schema.js";
import { persistently } from "../polling.js";
import { pairTalkers } from "./pairing.js";
import { Run } from "./run.js";
import { listenForShortcuts } from "./shortcuts.js";
import { Viewport } from "./viewport.js";

export async function openSession(jobs, context) {
  const { signal, errors } = context;
  const loadPeaks = (job) => request(fileUrl(fileOf(job, job.result.output.peaks)), { signal });
  const [schema, ...peaks] = await persistently(
    () => Promise.all([loadSchema(), ...jobs.map(loadPeaks)]),
    signal,
    errors.show,
  );
  const runs = jobs.map((job, index) => new Run(job, peaks[index], jobs.length > 1 ? "AB"[index] : null, signal));
  if (runs.length > 1) pairTalkers(runs[0].talkers, runs[1].talkers);

  const player = new Player(
    runs.flatMap((run) => run.lanes.map((lane) => lane.track)),
    context,
  );
  const mixer = new Mixer(runs[0].mixture);
  const viewport = new Viewport(player.duration, peaks[0].seconds_per_peak);
  const followers = [() => viewport.follow(player.position)];

  let frame = 0;
  function draw() {
    cancelAnimationFrame(frame);
    for (const follow of followers) follow(player.position);
    if (player.isPlaying) frame = requestAnimationFrame(draw);
  }
  player.addEventListener("change", draw);
  watch(mixer, () => player.hear(mixer.heard.map((lane) => lane.track)));

  /** Calls `follow` with the playhead's time, now and whenever it moves. */
  function onPlayhead(follow) {
    followers.push(follow);
    follow(player.position);
  }

  const corrections = runs.length === 1 ? new Corrections(runs[0]) : null;
  const session = { runs, schema, player, mixer, viewport, corrections, onPlayhead, signal };
  listenForShortcuts(session);
  return session;
}

/** Calls `update` now, and after each change of `source`. */
export function watch(source, update) {
  source.addEventListener("change", update);
  update();
}
