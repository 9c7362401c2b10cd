// Who in one run is who in another. Directions cannot tell: runs may differ in rotation, and people move.

import { hueOf } from "./colors.js";

// Different people take turns, so their levels correlate near or below zero.
const LEAST_CORRELATION = 0.3;

/** Gives each of `others` the `person` and hue of whoever in `lanes` speaks at the same times, or else new ones. */
export function pairTalkers(lanes, others) {
  const pairs = lanes
    .flatMap((lane) =>
      others.map((other) => ({ lane, other, alike: correlation(lane.track.peaks, other.track.peaks) })),
    )
    .filter(({ alike }) => alike >= LEAST_CORRELATION)
    .sort((a, b) => b.alike - a.alike);
  const paired = new Set();
  for (const { lane, other } of pairs) {
    if (paired.has(lane) || paired.has(other)) continue;
    Object.assign(other, { person: lane.person, hue: lane.hue });
    paired.add(lane).add(other);
  }
  others
    .filter((other) => !paired.has(other))
    .forEach((other, index) =>
      Object.assign(other, { person: Symbol(), hue: hueOf((lanes.at(-1)?.number ?? 0) + index) }),
    );
}

function correlation(one, other) {
  const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
  const covariance = (a, b) => mean(a.map((value, index) => value * (b[index] ?? 0))) - mean(a) * mean(b);
  return covariance(one, other) / Math.sqrt(covariance(one, one) * covariance(other, other));
}
