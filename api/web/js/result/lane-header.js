// A lane's name, direction, solo and mute.

import { pickWholeButton } from "../correct/marks.js";
import { h, iconButton } from "../dom.js";
import { voiceButton } from "../people/keep.js";
import { degrees, dotted, length } from "../words.js";
import { nameInput } from "./naming.js";
import { watch } from "./session.js";

const ABOUT = { mixture: "Everyone, as recorded", residual: "Noise and echo" };

export const numberDisc = (lane) =>
  h("span.disc.tinted", { "--hue": lane.hue, "aria-hidden": true }, String(lane.number));

export function laneHeader(lane, { mixer, corrections, schema }) {
  function toggle(name, verb, act, isOn) {
    const button = iconButton(name, verb, act);
    watch(lane.run, () => (button.ariaLabel = `${verb} ${lane.name}`));
    watch(mixer, () => (button.ariaPressed = isOn(lane)));
    return button;
  }
  const solo = toggle("solo", "Solo", () => mixer.toggleSolo(lane), mixer.isSolo);
  if (lane.kind !== "talker") {
    return h("div.lane-header", h("div.lane-text", h("strong", lane.name), h("small", ABOUT[lane.kind])), solo);
  }
  const { azimuth_deg: azimuth, scores } = lane.talker;
  const facts = dotted(azimuth !== null && degrees(azimuth), scores.speaking_s !== null && length(scores.speaking_s));
  const mute = toggle("mute", "Mute", () => mixer.toggleMute(lane), mixer.isMuted);
  return h(
    "div.lane-header",
    numberDisc(lane),
    h("div.lane-text", nameInput(lane), h("small", facts)),
    voiceButton(lane, schema.features.people.available),
    corrections && pickWholeButton(lane, corrections),
    mute,
    solo,
  );
}
