// Numbers and names, as people read them.

export const FORMATS = {
  ambix: { name: "AmbiX", detail: "B-format in the order W, Y, Z, X. Most recorders and 360 video." },
  fuma: { name: "FuMa", detail: "B-format in the order W, X, Y, Z. Older tools and .amb files." },
  n3d: { name: "N3D", detail: "B-format in AmbiX's order, with louder direction channels." },
  "a-format": { name: "A-format", detail: "The four raw capsules of an ambisonic microphone." },
  triangle: { name: "Triangle", detail: "Three microphones, a few centimetres apart." },
  array: { name: "Other array", detail: "Microphones whose positions you give." },
};

export const LONGEST_NAME = 100;
/** A cell copied from a spreadsheet brings a tab along. */
export const plainName = (text) => text.replace(/\p{Cc}+/gu, " ").trim();

export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const sentence = (text) => capitalized(text).replace(/(?<![.!?])$/, ".");
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
export const percent = (share) => `${Math.round(share * 100)}%`;
export const degrees = (azimuth) => `${Math.round(azimuth) % 360}°`;

/** 4:05, or 0:04:05 beside a `longest` time of an hour or more. */
export function clock(seconds, longest = seconds) {
  const whole = Math.floor(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const padded = (number) => String(number).padStart(2, "0");
  return `${longest >= 3600 ? `${hours}:${padded(minutes)}` : minutes}:${padded(whole % 60)}`;
}

/** 4:05.3 */
export const exactClock = (seconds) => `${clock(seconds)}.${Math.floor(seconds * 10 + 1e-6) % 10}`;

export function length(seconds) {
  const whole = Math.round(seconds);
  if (whole < 60) return `${seconds < 10 ? seconds.toFixed(1) : whole} s`;
  if (whole < 600) return `${Math.floor(whole / 60)} min${whole % 60 ? ` ${whole % 60} s` : ""}`;
  const minutes = Math.round(whole / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}

export function bytes(count) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const rounded = Number(count.toPrecision(3));
  const power = Math.min(Math.floor(Math.log10(rounded || 1) / 3), units.length - 1);
  return `${rounded / 1000 ** power} ${units[power]}`;
}

const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
export const moment = (timestamp) => MOMENT.format(new Date(timestamp));

export const filesTitle = ([first, ...rest]) =>
  `${first.name || "Recording"}${rest.length ? ` and ${rest.length} more` : ""}`;
export const jobTitle = (job) => filesTitle(job.inputs.filter((input) => input.role === "file"));

/** What sets one version of a result apart from a plain one. */
export const revisionOf = ({ edits, options }) =>
  dotted(
    edits?.length && counted(edits.length, "correction"),
    options.transcribe && "transcript",
    options.mix && "mix",
  );

/** A list of numbers or of positions, as it would be typed. */
export function typed(value) {
  if (!Array.isArray(value)) return String(value ?? "");
  return value.map(typed).join(Array.isArray(value[0]) ? "; " : ", ");
}
