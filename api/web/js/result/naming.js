// Naming a talker in place. A name is saved when its field is left, and before any download.

import { fill, h } from "../dom.js";
import { errorNotice } from "../notices.js";
import { LONGEST_NAME, plainName } from "../words.js";
import { watch } from "./session.js";

export function nameInput(lane) {
  const { run } = lane;
  const input = h("input.name", {
    type: "text",
    placeholder: lane.defaultName,
    maxlength: LONGEST_NAME,
    title: "Rename",
    spellcheck: "false",
    enterkeyhint: "done",
    "aria-label": `Name of talker ${lane.number}`,
  });
  const type = () => run.typeName(lane, plainName(input.value));
  input.addEventListener("input", type);
  input.addEventListener("blur", () => run.saveNames());
  input.addEventListener("keydown", ({ key, isComposing }) => {
    if (isComposing) return;
    if (key === "Escape") {
      input.value = lane.talker.name ?? "";
      type();
    }
    if (key === "Escape" || key === "Enter") input.blur();
  });
  watch(run, () => {
    input.ariaInvalid = Boolean(lane.nameProblem);
    if (!run.hasUnsavedNames && document.activeElement !== input) input.value = lane.talker.name ?? "";
  });
  return input;
}

/** Why a lane's name is not saved. */
export function nameTrouble(lane) {
  const element = h("div.slot");
  const retry = h("button", { onclick: () => lane.run.saveNames() }, "Save the name");
  let shown;
  watch(lane.run, () => {
    if (lane.nameProblem === shown) return;
    shown = lane.nameProblem;
    fill(element, shown && errorNotice(shown, retry));
    if (shown) element.scrollIntoView({ block: "nearest" });
  });
  return element;
}

/** Holds a download back until the names that were typed have reached the service. */
export function saveNamesBeforeDownloads(run, signal) {
  async function hold(event) {
    const link = event.target.closest("a[download]");
    if (!link || !run.hasUnsavedNames) return;
    event.preventDefault();
    if (await run.saveNames()) link.click();
  }
  addEventListener("click", hold, { signal });
}
