// Asks what the channels are, when neither the file nor its sound tells.

import { h } from "../dom.js";
import { errorSlot } from "../notices.js";
import { FORMATS, sentence } from "../words.js";
import { choice, field } from "./field.js";
import { loadSchema } from "./schema.js";

// Any format may hide among a larger file's channels, so all are offered. The service refuses one that cannot fit.
const ANSWERS = {
  device: { name: "A known device", detail: "A ReSpeaker, a UMA-8 or another array that is on the list." },
  ...FORMATS,
  auto: { name: "Some of the channels", detail: "The others hold something else. The sound tells the format." },
};

/** `message` is the service's refusal. `onAnswer` gets the options to use. */
export function formatQuestion(message, onAnswer) {
  const [errors, extras] = [errorSlot(), h("div.fields")];
  function answer() {
    const given = Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
    return given.format === "device" ? { ...given, format: "auto" } : given;
  }
  const form = h(
    "form.question",
    { onsubmit: errors.guarded(async () => onAnswer(answer())) },
    h(
      "fieldset",
      h("legend", "What kind of microphone made this recording?"),
      h("p.muted", sentence(message)),
      h(
        "div.choices",
        Object.entries(ANSWERS).map(([value, { name, detail }]) =>
          choice({ name: "format", value, required: true }, name, detail),
        ),
      ),
    ),
    extras,
    errors.element,
    h("div", h("button.primary", "Separate")),
  );

  loadSchema().then(({ fields }) => {
    const [device, channels, positions] = ["device", "channels", "mic_positions"].map((name) =>
      field(name, fields[name]),
    );
    function showWhatApplies() {
      const format = form.elements.format.value;
      extras.hidden = !format;
      channels.input.required = format === "auto";
      device.element.hidden = device.input.disabled = format !== "device";
      positions.element.hidden = positions.input.disabled = format !== "array";
    }
    device.input.required = positions.input.required = true;
    extras.append(device.element, channels.element, positions.element);
    form.addEventListener("change", showWhatApplies);
    showWhatApplies();
  }, errors.report);
  return form;
}
