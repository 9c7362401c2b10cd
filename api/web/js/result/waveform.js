// A lane's peaks as bars, over the times when it holds speech or other sounds.

import { svg } from "../dom.js";

const BAR_PIXELS = 3;
// Below 1, a quiet talker still shows beside a loud one.
const HEIGHT_EXPONENT = 0.7;

/** The peak that fills a lane. Not the very highest, or one slammed door would flatten the rest. */
export function fullHeightPeak({ peaks }) {
  const sorted = peaks.filter(Boolean).sort((a, b) => a - b);
  return sorted[Math.floor(0.998 * (sorted.length - 1))] ?? 1;
}

/** {element, draw(viewport, width)}. It is drawn in pixels across, and from -1 to 1 down. */
export function waveform({ track, segments, sounds }, scale) {
  const [turns, others, bars] = [svg("path.turns"), svg("path.sounds"), svg("path.bars")];
  const element = svg("svg", { preserveAspectRatio: "none", "aria-hidden": true }, others, turns, bars);

  function draw(viewport, width) {
    let path = "";
    for (let x = 0; x < width; x += BAR_PIXELS) {
      const peaks = track.peaksBetween(viewport.secondsAt(x / width), viewport.secondsAt((x + BAR_PIXELS) / width));
      // Their root mean square: by their highest, an hour would be one solid block.
      const peak = Math.hypot(...peaks) / Math.sqrt(peaks.length || 1);
      const height = Math.max(0.86 * Math.min(peak / scale, 1) ** HEIGHT_EXPONENT, 0.03).toFixed(3);
      path += `M${x + 1} -${height}V${height}`;
    }
    const xAt = (seconds) => (viewport.shareAt(seconds) * width).toFixed(1);
    const boxes = (spans) => spans.map(({ start, end }) => `M${xAt(start)} -1H${xAt(end)}V1H${xAt(start)}Z`).join("");
    element.setAttribute("viewBox", `0 -1 ${width} 2`);
    bars.setAttribute("d", path);
    turns.setAttribute("d", boxes(segments));
    others.setAttribute("d", boxes(sounds));
  }
  return { element, draw };
}
