// Files that are chosen but not yet sent, and what several of them are to each other.

import { fill, h, iconButton } from "../dom.js";
import { choice } from "../options/field.js";
import { bytes, dotted } from "../words.js";
import { isGuide, recordingsAmong } from "./sorting.js";
import { isMono } from "./takes.js";

const GROUPINGS = {
  auto: ["As sorted above", "By their names, lengths and time stamps."],
  apart: ["Different recordings", "Each file gets a job of its own."],
  together: ["One recording", "Consecutive parts, or a mono file for each channel, in this order."],
};

/** {element, add(entries), recordings(), clear(), count()} */
export function chosenFiles() {
  let entries = [];
  let grouping = "apart";
  const list = h("ol.rows");
  function regroup({ target }) {
    grouping = target.value;
    show(entries);
  }
  const choices = Object.entries(GROUPINGS).map(([value, texts]) =>
    choice({ name: "grouping", value, onchange: regroup }, ...texts),
  );
  const question = h("fieldset", h("legend", "What are these files?"), h("div.choices", choices));
  const start = h("button.primary", "Separate");
  const clear = h("button.quiet", { type: "button", onclick: () => show([]) }, "Clear");
  const element = h("div.chosen", { hidden: true }, list, question, h("div.actions", start, clear));
  const recordings = () => recordingsAmong(entries, grouping);
  const sounds = () => entries.filter((entry) => !isGuide(entry));

  /** The grouping that the files themselves suggest. */
  function likeliest() {
    const count = recordingsAmong(entries, "auto").length;
    if (count < sounds().length) return "auto";
    // A mono file is no recording by itself.
    return count > 1 && sounds().every((entry) => isMono(entry) && entry.folder === entries[0].folder)
      ? "together"
      : "apart";
  }

  function show(next) {
    entries = next;
    const isSortable = likeliest() === "auto";
    if (grouping === "auto" && !isSortable) grouping = likeliest();
    for (const one of choices) one.control.checked = one.control.value === grouping;
    choices[0].hidden = !isSortable;
    element.hidden = !entries.length;
    question.hidden = sounds().length < 2;

    const found = recordings();
    const used = new Set(found.flatMap(({ files, guide }) => [...files, guide]));
    start.disabled = !found.length;
    fill(list, found.map(recordingItem), entries.filter((entry) => !used.has(entry)).map(unusedItem));
  }

  function recordingItem({ files, joinedAs, guide }) {
    const settings = Object.entries(files[0].settings).map((pair) => pair.join(" = "));
    const about = dotted(joinedAs && `One recording of ${files.length} ${joinedAs}`, ...settings);
    return h("li", about && h("small", about), files.map(row), guide && row(guide));
  }

  function unusedItem(entry) {
    const reason = isGuide(entry) ? "no recording has this name" : "not a microphone of the array";
    return h("li.unused", h("small", `Left out: ${reason}`), row(entry));
  }

  function row(entry) {
    const index = entries.indexOf(entry);
    const rest = entries.toSpliced(index, 1);
    const above = entries.findLastIndex((other, at) => at < index && !isGuide(other));
    const up = `Move ${entry.path} up`;
    function change(next) {
      show(next);
      ([...list.querySelectorAll("button")].find((button) => button.title === up) ?? start).focus();
    }
    const moveUp = () => above >= 0 && change(rest.toSpliced(above, 0, entry));
    return h(
      "div.row",
      h("div.row-text", h("strong", h("span.muted", entry.folder), entry.file.name)),
      h("span.muted", isGuide(entry) ? "Guide" : bytes(entry.size)),
      grouping === "together" &&
        !isGuide(entry) &&
        Object.assign(iconButton("up", up, moveUp), { ariaDisabled: above < 0 }),
      iconButton("close", `Remove ${entry.path}`, () => change(rest)),
    );
  }

  function add(added) {
    entries = [...entries, ...added];
    if (grouping !== "together" || entries.length === added.length) grouping = likeliest();
    show(entries);
    start.focus();
  }

  return { element, add, recordings, clear: () => show([]), count: () => entries.length };
}
