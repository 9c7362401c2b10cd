// The player's keys.

import { segmentAt } from "./run.js";
import { nextTurn, previousTurn } from "./turns.js";

const STEP_SECONDS = 5;

export const SHORTCUTS = [
  ["Space", "play"],
  ["0", "original"],
  ["1–9", "solo"],
  ["S", "separated"],
  ["← →", `${STEP_SECONDS} s`],
  ["P N", "turns"],
  ["+ −", "zoom"],
  ["C", "correct"],
];

export function listenForShortcuts(session) {
  const { runs, player, mixer, viewport, corrections, signal } = session;
  const separated = runs.filter((run) => run.talkers.length);
  const actions = {
    " ": () => player.toggle(),
    0: () => mixer.choose(null),
    s: () => mixer.choose(separated[(separated.indexOf(mixer.run) + 1) % separated.length] ?? null),
    arrowleft: () => player.seek(player.position - STEP_SECONDS),
    arrowright: () => player.seek(player.position + STEP_SECONDS),
    p: () => previousTurn(session),
    n: () => nextTurn(session),
    c: () => corrections && pickTurn(),
    "+": () => viewport.zoom(2, player.position),
    "=": () => viewport.zoom(2, player.position),
    "-": () => viewport.zoom(1 / 2, player.position),
  };

  /** Of those who are heard, or of all while the original is. */
  function pickTurn() {
    if (!corrections.isOpen) corrections.toggle();
    const lane = (mixer.run ? mixer.heard : runs[0].talkers).find((one) => segmentAt(one.segments, player.position));
    if (lane) corrections.chooseAt(lane, player.position);
  }

  let clicked = null;
  function onKey(event) {
    const { key, target } = event;
    if (key === "Tab") clicked = null;
    if (event.ctrlKey || event.metaKey || event.altKey || target.closest("input:not([type=range]), select, dialog"))
      return;
    // Space presses a button that the keyboard reached. After a click on one of the player's, it still means play.
    if (key === " " && target.closest("button, summary") && target !== clicked) return;
    if (key.startsWith("Arrow") && target.closest(".scroller, .pan")) return;
    const lane = (mixer.run ?? runs[0]).talkers.find(({ number }) => String(number) === key);
    const action = actions[key.toLowerCase()] ?? (lane && (() => mixer.toggleSolo(lane)));
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || key.startsWith("Arrow")) action();
  }
  addEventListener("pointerdown", (event) => (clicked = event.target.closest(".studio button, .lines button")), {
    signal,
  });
  addEventListener("keydown", onKey, { signal });
}
