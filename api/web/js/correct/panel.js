// What to do with the pick, the corrections so far, and applying them.

import { fill, h, icon, iconButton, setText } from "../dom.js";
import { errorSlot } from "../notices.js";
import { numberDisc } from "../result/lane-header.js";
import { watch } from "../result/session.js";
import { counted, exactClock } from "../words.js";

const HOW = "Click a turn, or drag across a lane. To merge or discard a talker, pick All.";

export function correctButton(corrections) {
  const button = h("button.correct", { onclick: () => corrections.toggle() }, icon("correct"), "Correct");
  watch(corrections, () => (button.ariaPressed = corrections.isOpen));
  return button;
}

export function correctionPanel(session) {
  const { corrections } = session;
  const { run } = corrections;
  const [errors, list] = [errorSlot(), h("ol.pending", { "aria-label": "Corrections to apply" })];
  const apply = h("button.primary", { onclick: errors.guarded(() => corrections.apply()) });
  const footer = h("footer", list, h("div", apply, h("small", "As a new version. This one stays.")));
  const element = h("section.corrections", { "aria-label": "Corrections" }, pickBar(session), errors.element, footer);

  function row(correction) {
    const text = described(correction, corrections);
    return h(
      "li",
      h("span", text),
      iconButton("close", `Take back: ${text}`, () => corrections.remove(correction)),
    );
  }
  function update() {
    element.hidden = !corrections.isOpen && !corrections.list.length;
    footer.hidden = !corrections.list.length;
    fill(list, corrections.list.map(row));
    setText(apply, `Apply ${counted(corrections.list.length, "correction")}`);
  }
  run.addEventListener("change", update);
  watch(corrections, update);
  return element;
}

function described(correction, { isWhole }) {
  const { lane, to, start, end } = correction;
  if (!isWhole(correction)) return `${lane.name}, ${exactClock(start)} to ${exactClock(end)}, goes to ${to.name}`;
  return to.kind === "talker" ? `${lane.name} is merged into ${to.name}` : `${lane.name} is not a person`;
}

function pickBar({ corrections, player, mixer }) {
  const [name, targets] = [h("strong"), h("div.targets")];
  const edges = ["From", "To"].map((label) =>
    h("input", { type: "number", min: 0, step: "any", "aria-label": `${label}, in seconds` }),
  );
  function retime() {
    const [start, end] = edges.map((edge) => edge.valueAsNumber);
    if (corrections.spans(start, end)) corrections.choose(corrections.pick.lane, start, end);
  }
  function showTimes() {
    [edges[0].value, edges[1].value] = [corrections.pick.start, corrections.pick.end];
  }
  function hear() {
    const { lane, start, end } = corrections.pick;
    if (!mixer.isSolo(lane)) mixer.toggleSolo(lane);
    player.play(corrections.isWhole(corrections.pick) ? (lane.segments[0]?.start ?? 0) : start, end);
  }
  const how = h("p.muted", HOW);
  const picked = h(
    "div.pick",
    h(
      "div.field",
      { oninput: retime, onchange: showTimes },
      name,
      edges[0],
      "to",
      edges[1],
      "s",
      h("button", { onclick: hear }, icon("play"), "Hear"),
    ),
    targets,
  );

  function choices(pick) {
    if (corrections.isPickEmpty) return h("span.muted", "They have no speech there to move.");
    const isWhole = corrections.isWhole(pick);
    const verb = isWhole ? "Merge into" : "Move to";
    const button = (to, text, label = text) =>
      h("button", { onclick: () => corrections.add(to), "aria-label": label }, to?.number && numberDisc(to), text);
    return [
      h("span.muted", verb),
      corrections.targets.map((lane) => button(lane, lane.name, `${verb} ${lane.name}`)),
      !isWhole && button(undefined, "A new talker"),
      pick.lane.kind === "talker" && button(corrections.run.residual, isWhole ? "Not a person" : "Leftover"),
    ];
  }
  function update() {
    const { isOpen, pick } = corrections;
    how.hidden = !isOpen || Boolean(pick);
    picked.hidden = !pick;
    if (!pick) return;
    setText(name, pick.lane.name);
    if (!edges.includes(document.activeElement)) showTimes();
    fill(targets, choices(pick)).scrollTo(0, 0);
  }
  corrections.run.addEventListener("change", update);
  watch(corrections, update);
  return [how, picked];
}
