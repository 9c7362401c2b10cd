// The microphone from above, with each talker where they are at the playhead.
// The front is up, and azimuth runs counter-clockwise.

import { h, svg } from "../dom.js";
import { degrees } from "../words.js";
import { segmentAt } from "./run.js";
import { watch } from "./session.js";

const RING = 100;
// Talkers too close for one ring move inwards. Distance from the centre means nothing.
const SEAT_RADII = [RING, 72, 46];
const DISC_RADIUS = 13;
const BEAM_DEG = 13;
const LONGEST_LABEL = 18;
const MOST_LABELLED = 8;

const radians = (azimuth) => (azimuth * Math.PI) / 180;
const at = (azimuth, radius) => ({ x: -radius * Math.sin(radians(azimuth)), y: -radius * Math.cos(radians(azimuth)) });
const xy = ({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`;

export function room(run, session) {
  const placed = run.talkers.filter((lane) => lane.talker.azimuth_deg !== null);
  const seats = placed.map((lane) => seat(lane, placed.length <= MOST_LABELLED, session));
  let shown;
  function placeSeats(seconds) {
    const azimuths = placed.map((lane) => azimuthAt(lane, seconds));
    if (String(azimuths) === shown) return;
    shown = String(azimuths);
    spotsFor(azimuths).forEach((spot, index) => seats[index].place(azimuths[index], spot));
  }
  session.onPlayhead(placeSeats);
  const picture = svg(
    "svg",
    { viewBox: "-150 -142 300 284", role: "group", "aria-label": "Directions of the talkers" },
    dial(),
    seats.map(({ beam }) => beam),
    microphone(run.job, session.schema.devices),
    soundMarker(run.residual.sounds, session),
    seats.map(({ marker }) => marker),
  );
  const caption = run.talkers.length
    ? placed.length
      ? "Seen from above"
      : "This method finds no directions"
    : "No talkers were found";
  return h("figure.room", picture, h("figcaption", caption));
}

/** Where they last spoke from, or will first. */
function azimuthAt({ segments, talker }, seconds) {
  const isPlaced = (segment) => segment.azimuth_deg !== null;
  const latest = segments.findLast((segment) => segment.start <= seconds && isPlaced(segment));
  return (latest ?? segments.find(isPlaced) ?? talker).azimuth_deg;
}

function spotsFor(azimuths) {
  const spots = [];
  const isFree = (spot) => spots.every((taken) => Math.hypot(taken.x - spot.x, taken.y - spot.y) > 2 * DISC_RADIUS);
  for (const azimuth of azimuths) {
    const choices = SEAT_RADII.map((radius) => at(azimuth, radius));
    spots.push(choices.find(isFree) ?? choices[0]);
  }
  return spots;
}

function dial() {
  const ticks = Array.from(
    { length: 36 },
    (_, index) => `M${xy(at(index * 10, RING))}L${xy(at(index * 10, RING - (index % 9 ? 3 : 8)))}`,
  );
  return svg(
    "g.dial",
    { "aria-hidden": true },
    svg("circle.floor", { r: RING }),
    svg("circle", { r: RING * 0.6 }),
    svg("path", { d: ticks.join("") }),
    ["front", "left", "back", "right"].map((side, index) =>
      svg("text", at(index * 90, index % 2 ? RING - 27 : RING - 21), side),
    ),
  );
}

function microphone({ result, options }, devices) {
  const dot = ({ x, y }) => svg("circle.capsule", { cx: x, cy: y, r: 3 });
  let capsules = [45, 135, 225, 315].map((azimuth) => at(azimuth, 7));
  if (result.input.format === "triangle") capsules = [0, 120, 240].map((azimuth) => at(azimuth, 8));
  const positions = options.mic_positions ?? devices[options.device]?.mic_positions;
  if (positions) {
    const widest = Math.max(...positions.map(([x, y]) => Math.hypot(x, y))) || 1;
    capsules = positions.map(([x, y]) => ({ x: (-y / widest) * 10, y: (-x / widest) * 10 }));
  }
  return svg(
    "g.microphone",
    { transform: `rotate(${-options.rotation_deg})` },
    svg("title", "The microphone"),
    svg("path.capsule", { d: "M0 -23L5 -15H-5Z" }),
    svg("circle.body", { r: 16 }),
    capsules.map(dot),
  );
}

function soundMarker(sounds, { onPlayhead }) {
  const marker = svg(
    "rect.sound",
    { x: -5, y: -RING - 5, width: 10, height: 10, rx: 2 },
    svg("title", "Another sound"),
  );
  onPlayhead((seconds) => {
    const azimuth = segmentAt(sounds, seconds)?.azimuth_deg ?? null;
    marker.classList.toggle("sounding", azimuth !== null);
    if (azimuth !== null) marker.style.rotate = `${-azimuth}deg`;
  });
  return marker;
}

/** {beam, marker, place(azimuth, spot)} */
function seat(lane, isLabelled, { mixer, onPlayhead }) {
  const edges = [-BEAM_DEG, BEAM_DEG].map((edge) => xy(at(edge, RING)));
  const beam = svg("path.beam.tinted", { "--hue": lane.hue, d: `M0 0L${edges[0]}A${RING} ${RING} 0 0 0 ${edges[1]}Z` });
  const [title, label] = [svg("title"), svg("text.label")];
  const marker = svg(
    "g.seat.tinted",
    { "--hue": lane.hue, role: "img", onclick: () => mixer.toggleSolo(lane) },
    title,
    svg("circle.halo", { r: DISC_RADIUS + 5 }),
    svg("circle.body", { r: DISC_RADIUS }),
    svg("text.number", String(lane.number)),
    isLabelled && label,
  );

  let azimuth = lane.talker.azimuth_deg;
  function describe() {
    title.textContent = `${lane.name} at ${degrees(azimuth)}`;
    label.textContent = lane.talker.name ? shortened(lane.talker.name) : degrees(azimuth);
  }
  function place(now, { x, y }) {
    azimuth = now;
    beam.style.rotate = `${-azimuth}deg`;
    marker.style.translate = `${x}px ${y}px`;
    label.setAttribute("y", y > 0 ? 25 : -25);
    describe();
  }
  watch(lane.run, describe);
  const mark = (state, isOn) => [beam, marker].forEach((element) => element.classList.toggle(state, isOn));
  watch(mixer, () => mark("unheard", mixer.run !== null && !mixer.heard.includes(lane)));
  onPlayhead((seconds) => mark("speaking", Boolean(segmentAt(lane.segments, seconds))));
  return { beam, marker, place };
}

function shortened(name) {
  const letters = [...name];
  return letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : name;
}
