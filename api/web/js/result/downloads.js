// A result's files, one by one. Clips can be thousands, so they come only in the archive.

import { archiveUrl, fileOf, fileUrl } from "../api.js";
import { h, icon, setText } from "../dom.js";
import { bytes, counted, dotted } from "../words.js";
import { watch } from "./session.js";

const TEXTS = {
  Transcript: {
    "transcript.txt": "Plain text",
    "transcript.srt": "Subtitles, as SRT",
    "transcript.vtt": "Subtitles, as WebVTT",
  },
  "For editors": { "talkers.labels.txt": "Audacity labels" },
  "For programs": {
    "result.json": "Directions, turns and scores",
    "talkers.rttm": "Who spoke when, as RTTM",
    "talkers.seglst.json": "Who spoke when, for MeetEval",
    "transcript.json": "Words and their times",
    "transcript.seglst.json": "Words, for MeetEval",
    "clips.seglst.json": "The list of clips",
    "recordings.jsonl": "Lhotse recordings",
    "supervisions.jsonl": "Lhotse supervisions",
  },
};

export function downloadsCard(run) {
  const { job } = run;
  const { mix, clips } = job.result;

  /** Rows stay in place when a name changes, or one could vanish under the click that ended the typing. */
  function item(href, describe) {
    const parts = [h("span"), h("code"), h("small")];
    watch(run, () => describe().forEach((text, index) => setText(parts[index], text)));
    return h("li", h("a", { href, download: true }, icon("download"), parts));
  }
  const fileItem = (name, title) =>
    item(fileUrl(fileOf(job, name)), () => [title(), name, bytes(fileOf(job, name).size)]);
  const archiveItem = (title) => item(archiveUrl(job), () => [title, "zip", bytes(totalSize(job))]);

  const groups = {
    Sound: [
      ...(mix
        ? [fileItem(mix.file, () => dotted("Mix", mix.lufs && `${mix.lufs.toFixed(0).replace("-", "−")} LUFS`))]
        : []),
      ...[...run.talkers, run.residual, run.mixture].map((lane) => fileItem(lane.file.name, () => lane.name)),
      ...(clips.length ? [archiveItem(`Everything, with ${counted(clips.length, "clip")}`)] : []),
    ],
  };
  for (const [group, titles] of Object.entries(TEXTS)) {
    groups[group] = Object.keys(titles)
      .filter((name) => fileOf(job, name))
      .map((name) => fileItem(name, () => titles[name]));
  }
  // A project is of no use without the tracks beside it.
  if (fileOf(job, "talkers.rpp")) groups["For editors"].push(archiveItem("Reaper project, with its tracks"));

  return h(
    "section.card.titled",
    h("h2", "Downloads"),
    Object.entries(groups).map(([title, items]) => items.length > 0 && [h("h3", title), h("ul.downloads", items)]),
  );
}

const totalSize = (job) => job.files.reduce((sum, file) => sum + file.size, 0);
