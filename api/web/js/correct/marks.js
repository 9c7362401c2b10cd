// Corrections on the timeline: picking on a lane, and what is picked, leaving or arriving there.

import { fill, h } from "../dom.js";
import { watch } from "../result/session.js";

/** What a tap and a drag do on `lane` at the moment, if they pick. */
export function pickerFor(lane, { corrections, player }) {
  if (!corrections?.isOpen || lane.kind === "mixture") return null;
  return {
    drag: (from, to) => corrections.choose(lane, Math.min(from, to), Math.max(from, to)),
    tap(seconds) {
      corrections.chooseAt(lane, seconds);
      if (!player.isPlaying) player.seek(seconds);
    },
  };
}

export function pickWholeButton(lane, corrections) {
  const button = h("button.whole", { onclick: () => corrections.chooseWhole(lane) }, "All");
  watch(lane.run, () => (button.ariaLabel = button.title = `Pick all of ${lane.name}`));
  watch(corrections, () => {
    button.hidden = !corrections.isOpen;
    button.disabled = corrections.isGone(lane);
  });
  return button;
}

export function marks(lane, { corrections, viewport }) {
  const element = h("div.marks", { "aria-hidden": true });
  function mark(kind, { start, end }, { hue }, text) {
    const [from, to] = [start, end].map((seconds) => Math.min(Math.max(viewport.shareAt(seconds), 0), 1));
    return from < to && h(`span.${kind}${hue ? ".tinted" : ""}`, { "--from": from, "--to": to, "--hue": hue }, text);
  }
  // Of a talker only the speech arrives, not the pauses around it.
  const moved = ({ lane: source, start, end }) =>
    source.kind === "talker"
      ? source.segments.map((turn) => ({ start: Math.max(turn.start, start), end: Math.min(turn.end, end) }))
      : [{ start, end }];
  function draw() {
    const { list, pick } = corrections;
    fill(
      element,
      list.filter((one) => one.lane === lane).map((one) => mark("leaving", one, one.to, h("b", `→ ${one.to.name}`))),
      list
        .filter((one) => one.to === lane)
        .flatMap(moved)
        .map((span) => mark("arriving", span, lane)),
      pick?.lane === lane && mark("picked", pick, lane),
    );
  }
  viewport.addEventListener("change", draw);
  watch(corrections, draw);
  return element;
}
