// Which of a folder's files make up one recording: the rule of `unmingle submit`, which docs/client.md states.
// A test holds the two together. A file here is {stem, suffix, size, header}.

const PART_NAMES = [/^(.*?)[ ._(-]*(?<![\p{L}\p{N}])part[ ._-]?(\d+)\)?$/iu, /^(ZOOM\d{4}(?:_[A-Z0-9]+)?)-(\d{4})$/i];
const COUNTED_NAMES = [/^(.+)[-_](00\d\d)$/];
const CHANNEL_NAME =
  /^(?<take>.*?)[ ._-]*(?<![\p{L}\p{N}])(?<label>(?<word>tr|track|ch|channel|mic)?[ _-]?\d{1,2}|acn\d|[a-z]{1,3})$/iu;
const ROLE = /^(?:[wxyz]|flu|frd|bld|bru|lfu|rfd|lbd|rbu|acn[0-3])$/i;
const ARRAY_NAME = /^(.*?)[ ._-]*array\d*$/i;
const CLOSE_TALK_NAME = /^(.*?)[ ._-]*(?:mix[ ._-])?(?:headset|lapel)[ ._-]?\d*$/i;
// The sizes at which recorders start a new file, and how far short of one they may stop.
const SIZE_LIMITS = [2 ** 29, 640 * 2 ** 20, 2 ** 30, 2e9, 2 ** 31, 4e9, 2 ** 32];
const SIZE_SLACK = 4 * 2 ** 20;
const SLACK_SECONDS = 1;
const DAY_SECONDS = 86_400;
const FEWEST_CHANNELS = 3;

export const isMono = (file) => file.header?.channels === 1;

/** [{files, stem, joinedAs}], for files in order of name. Headsets beside an array are in none. */
export function takesAmong(files) {
  const takes = channelSets(files);
  const joined = new Set(takes.flatMap((take) => take.files));
  const meetings = takes.flatMap((take) => ARRAY_NAME.exec(take.stem)?.[1] ?? []);
  let last = null;
  for (const file of files) {
    if (joined.has(file) || (isMono(file) && meetings.includes(CLOSE_TALK_NAME.exec(file.stem)?.[1]))) continue;
    if (last && continues(last, file)) {
      const take = takes.at(-1);
      take.files.push(file);
      Object.assign(take, { joinedAs: "parts", stem: numbered(take.files[0], PART_NAMES)?.take ?? take.stem });
    } else {
      takes.push({ files: [file], stem: file.stem });
    }
    last = file;
  }
  return takes;
}

/** Mono files whose names differ only in a channel's label. A damaged one stays in, so that it is not missed. */
function channelSets(files) {
  const channels = files.flatMap((file) => {
    const name = (!file.header || isMono(file)) && CHANNEL_NAME.exec(file.stem)?.groups;
    const shared = name && whatChannelsShare(name, file.header);
    return shared ? { file, stem: name.take, key: JSON.stringify([name.take, file.suffix, shared]) } : [];
  });
  return [...Map.groupBy(channels, ({ key }) => key).values()]
    .map((set) => ({ files: set.map(({ file }) => file), stem: set[0].stem, joinedAs: "channels" }))
    .filter((set) => set.files.length >= FEWEST_CHANNELS && areEquallyLong(set.files));
}

function whatChannelsShare({ take, label, word }, header) {
  if (ROLE.test(label)) return "role";
  if (word) return word.toLowerCase();
  // take_1, take_2 and take_3 may be takes, unless they began at the same moment.
  return /^\d+$/.test(label) && (ARRAY_NAME.test(take) ? "array" : header?.firstFrame);
}

/** Where no header could be read, as in AIFF or CAF, the names alone decide. */
function areEquallyLong(files) {
  const seconds = files.flatMap(({ header }) => (header ? header.frames / header.rate : []));
  return Math.max(...seconds) - Math.min(...seconds) <= SLACK_SECONDS;
}

function continues(earlier, later) {
  // The service would take mono files for channels.
  if (earlier.suffix !== later.suffix || isMono(earlier) || isMono(later)) return false;
  const gap = clockGap(earlier.header, later.header);
  if (Math.abs(gap) > SLACK_SECONDS) return false;
  if (countsOn(earlier, later, PART_NAMES)) return true;

  // Clocks alone prove nothing: record-run timecode stands still between takes.
  const [one, other] = [earlier.header, later.header];
  const isFull = SIZE_LIMITS.some((limit) => Math.abs(earlier.size - limit) <= SIZE_SLACK);
  if (!(isFull && one && one.rate === other?.rate && one.channels === other.channels)) return false;
  const suffixed = numbered(later, COUNTED_NAMES);
  const isSequel = suffixed?.take === earlier.stem && [1, 2].includes(suffixed.number);
  return gap !== null || isSequel || countsOn(earlier, later, COUNTED_NAMES);
}

/** Seconds from the end of one to the start of the next. Null without two different time stamps. */
function clockGap(one, other) {
  if (!one?.frames || !other?.firstFrame || one.firstFrame === other.firstFrame) return null;
  const seconds = (other.firstFrame - one.firstFrame - one.frames) / one.rate;
  return seconds - DAY_SECONDS * Math.round(seconds / DAY_SECONDS);
}

function numbered({ stem }, patterns) {
  const found = patterns.map((pattern) => pattern.exec(stem)).find(Boolean);
  return found && { take: found[1], number: Number(found[2]) };
}

function countsOn(earlier, later, patterns) {
  const [one, other] = [numbered(earlier, patterns), numbered(later, patterns)];
  return Boolean(one) && one.take === other?.take && one.number + 1 === other.number;
}
