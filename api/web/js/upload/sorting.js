// From dropped files to recordings, each with its guide and its folder's options.

import { readHeader } from "./header.js";
import { readSettings, SETTINGS_FILE } from "./settings.js";
import { takesAmong } from "./takes.js";

const AUDIO =
  /^\.(wave?|bwf|rf64|bw64|w64|amb|ambix|caf|aif[fc]?|flac|og[ga]|opus|mp4|m4a|mov|webm|mk[va]|wv|aac|tta|pcm)$/;
const natural = new Intl.Collator("en", { numeric: true }).compare;

export const isGuide = (entry) => entry.suffix === ".rttm";

/**
 * Entries for {file, folder}s, in order of name, with what takes.js asks for and `settings`. A file that was picked
 * itself has the folder "", and is always kept. A folder gives its guides and recordings, but no earlier results.
 */
export async function examine(found) {
  const all = found.map(({ file, folder }) => {
    const [, stem, suffix = ""] = /^(.+?)(\.[^.]*)?$/s.exec(file.name);
    return { file, folder, path: folder + file.name, stem, suffix: suffix.toLowerCase(), size: file.size };
  });
  const named = (name) => all.filter((entry) => entry.file.name === name);
  const results = new Set((await Promise.all(named("result.json").map(resultFiles))).flat());
  const outsideIn = named(SETTINGS_FILE).sort((one, other) => one.folder.length - other.folder.length);
  const settings = await Promise.all(outsideIn.map(readSettings));
  const isWanted = (entry) => !entry.folder || isGuide(entry) || AUDIO.test(entry.suffix);
  const kept = all.filter((entry) => isWanted(entry) && !results.has(entry.path) && !outsideIn.includes(entry));
  for (const entry of kept) {
    entry.header = await readHeader(entry.file);
    entry.settings = Object.assign({}, ...settings.filter((_, at) => entry.folder.startsWith(outsideIn[at].folder)));
  }
  return kept.sort((a, b) => natural(a.folder, b.folder) || natural(a.suffix, b.suffix) || natural(a.stem, b.stem));
}

async function resultFiles({ file, folder }) {
  try {
    const { talkers, clips, output, mix } = JSON.parse(await file.text());
    const sounds = [...talkers.map((talker) => talker.track), ...clips.map((clip) => clip.file), mix?.file];
    return [...sounds, output.residual, output.mixture, "talkers.rttm"].map((name) => folder + name);
  } catch {
    return []; // Some other program's.
  }
}

const GROUPINGS = {
  auto: (sounds) => [...Map.groupBy(sounds, (entry) => entry.folder).values()].flatMap(takesAmong),
  apart: (sounds) => sounds.map((entry) => ({ files: [entry], stem: entry.stem })),
  together: (sounds) => (sounds.length ? [{ files: sounds, stem: sounds[0].stem, joinedAs: "files" }] : []),
};

/** [{files, joinedAs, guide}]. A guide goes with the recording of its name, or the only guide with the only one. */
export function recordingsAmong(entries, grouping) {
  const takes = GROUPINGS[grouping](entries.filter((entry) => !isGuide(entry)));
  const guides = entries.filter(isGuide);
  if (takes.length === 1 && guides.length === 1) return [{ ...takes[0], guide: guides[0] }];
  const fits = (guide, { stem, files }) => [stem, files[0].stem].includes(guide.stem);
  return takes.map((take) => {
    const fitting = guides.filter((guide) => fits(guide, take));
    const beside = fitting.find((guide) => guide.folder === take.files[0].folder);
    // Recorders reuse names, so a guide from another folder counts only if nothing else could be meant.
    const isOnlyPair = fitting.length === 1 && takes.filter((other) => fits(fitting[0], other)).length === 1;
    return { ...take, guide: beside ?? (isOnlyPair ? fitting[0] : null) };
  });
}
