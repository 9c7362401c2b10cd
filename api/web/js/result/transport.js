// Play, the place in the recording, and the switch between original and separated.

import { correctionPanel } from "../correct/panel.js";
import { fill, h, icon, iconButton, setText } from "../dom.js";
import { clock } from "../words.js";
import { watch } from "./session.js";
import { SHORTCUTS } from "./shortcuts.js";
import { nextTurn, previousTurn } from "./turns.js";

export function transport(session) {
  return [
    h(
      "div.transport",
      session.corrections && correctionPanel(session),
      h(
        "div.play-controls",
        iconButton("previous", "Previous turn", () => previousTurn(session)),
        playButton(session),
        iconButton("next", "Next turn", () => nextTurn(session)),
      ),
      place(session),
      sourceSwitch(session),
    ),
    h(
      "p.shortcuts",
      SHORTCUTS.filter(([key]) => key !== "C" || session.corrections).map(([keys, meaning]) =>
        h(
          "span",
          keys.split(" ").map((key) => h("kbd", key)),
          meaning,
        ),
      ),
    ),
  ];
}

function playButton({ player }) {
  const button = h("button.primary.play", { onclick: () => player.toggle() });
  watch(player, () => {
    const label = player.isPlaying ? "Pause" : "Play";
    if (button.ariaLabel !== label) fill(button, icon(label.toLowerCase()));
    button.ariaLabel = label;
    button.ariaBusy = player.isWaiting;
  });
  return button;
}

function place({ player, onPlayhead }) {
  const { duration } = player;
  const now = h("span.now");
  const slider = h("input", { type: "range", min: 0, max: duration, step: "any", "aria-label": "Position" });
  slider.addEventListener("input", () => player.seek(slider.valueAsNumber));
  onPlayhead((seconds) => {
    slider.value = seconds;
    slider.style.setProperty("--played", seconds / duration);
    // A screen reader would say every second aloud.
    if (!player.isPlaying || document.activeElement !== slider)
      slider.ariaValueText = `${clock(seconds)} of ${clock(duration)}`;
    setText(now, clock(seconds, duration));
  });
  return h("div.place", now, slider, h("span.muted", clock(duration)));
}

function sourceSwitch({ runs, mixer }) {
  function option(run, text) {
    const button = h("button", { onclick: () => mixer.choose(run), disabled: run?.talkers.length === 0 }, text);
    watch(mixer, () => (button.ariaPressed = mixer.run === run));
    return button;
  }
  const separated = runs.map((run) =>
    option(run, run.letter ? [run.letter, h("span", run.job.options.method)] : "Separated"),
  );
  return h("div.switch", { role: "group", "aria-label": "Listen to" }, option(null, "Original"), separated);
}
