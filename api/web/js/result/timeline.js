// A ruler and a lane for each track, under one playhead.

import { marks, pickerFor } from "../correct/marks.js";
import { correctButton } from "../correct/panel.js";
import { fill, h, iconButton } from "../dom.js";
import { clock } from "../words.js";
import { withGestures } from "./gestures.js";
import { laneHeader } from "./lane-header.js";
import { nameTrouble } from "./naming.js";
import { watch } from "./session.js";
import { fullHeightPeak, waveform } from "./waveform.js";

const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200];
const TICK_PIXELS = 72;

export function timeline(run, session) {
  const { player, mixer, viewport, corrections, onPlayhead, signal } = session;
  const ruler = h("div.ruler", { "aria-hidden": true });
  const scale = fullHeightPeak(run.mixture.track);
  const waves = run.lanes.map((lane) => waveform(lane, scale));

  function row(lane, index) {
    const wave = withGestures(h("div.wave", waves[index].element, corrections && marks(lane, session)), session, () =>
      pickerFor(lane, session),
    );
    const element = h(
      `div.lane.${lane.kind}`,
      { role: "group", "--hue": lane.hue },
      laneHeader(lane, session),
      wave,
      nameTrouble(lane),
    );
    element.classList.toggle("tinted", lane.kind === "talker");
    watch(run, () => (element.ariaLabel = lane.name));
    watch(mixer, () => element.classList.toggle("heard", mixer.heard.includes(lane)));
    return element;
  }

  const element = h(
    "div.timeline",
    h(
      "div.lanes",
      h(
        "div.lane.axis",
        h("div.tools", corrections && correctButton(corrections), zoomButtons(session)),
        withGestures(ruler, session),
      ),
      run.lanes.map(row),
    ),
    h("div.lane.foot", legend(run.residual), panBar(session)),
  );
  watch(mixer, () => element.classList.toggle("separated", mixer.run !== null));
  if (corrections) watch(corrections, () => element.classList.toggle("correcting", corrections.isOpen));

  let width = 0;
  // In steps of half a pixel, so that a long recording is not painted again for every frame.
  function placePlayhead() {
    const steps = 2 * width || 1;
    const share = Math.round(viewport.shareAt(player.position) * steps) / steps;
    element.style.setProperty("--playhead", share);
    element.classList.toggle("elsewhere", share < 0 || share > 1);
  }
  function draw() {
    width = ruler.clientWidth;
    if (!width) return;
    fill(ruler, ticks(viewport, width));
    for (const wave of waves) wave.draw(viewport, width);
    placePlayhead();
  }
  const resizing = new ResizeObserver(draw);
  resizing.observe(ruler);
  signal.addEventListener("abort", () => resizing.disconnect());
  viewport.addEventListener("change", draw);
  onPlayhead(placePlayhead);
  return element;
}

function ticks(viewport, width) {
  const step = TICK_SECONDS.find((seconds) => (seconds / viewport.span) * width >= TICK_PIXELS) ?? TICK_SECONDS.at(-1);
  const marks = [];
  const last = viewport.secondsAt(1 - TICK_PIXELS / 2 / width);
  for (let seconds = Math.ceil(viewport.start / step) * step; seconds < last; seconds += step) {
    marks.push(h("span", { "--at": viewport.shareAt(seconds) }, clock(seconds, viewport.duration)));
  }
  return marks;
}

function zoomButtons({ viewport, player }) {
  function button(name, label, factor) {
    const element = iconButton(name, label, () => viewport.zoom(factor, player.position));
    watch(viewport, () => (element.ariaDisabled = !viewport.canZoom(factor)));
    return element;
  }
  return [button("minus", "Zoom out", 1 / 2), button("plus", "Zoom in", 2)];
}

function panBar({ viewport }) {
  const bar = h("input.pan", { type: "range", min: 0, step: "any", "aria-label": "Times in view" });
  bar.addEventListener("input", () => viewport.moveTo(bar.valueAsNumber));
  watch(viewport, () => {
    bar.disabled = !viewport.isZoomed;
    bar.max = viewport.duration - viewport.span;
    bar.value = viewport.start;
    bar.style.setProperty("--share", viewport.span / viewport.duration);
  });
  return bar;
}

/** What the marks on the leftover's lane mean. */
function legend({ segments, sounds }) {
  return h(
    "p.legend",
    segments.length > 0 && h("span.stray", { title: "Speech that fits no talker" }, "Stray speech"),
    sounds.length > 0 && h("span.sound", { title: "Sounds that are not speech" }, "Other sounds"),
  );
}
