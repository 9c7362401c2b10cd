// The options form. Its fields come from the service's schema; this only groups them.

import { h } from "../dom.js";
import { field, showDefault } from "./field.js";
import { PAGE_DEFAULTS } from "./schema.js";

export const MIX_FIELDS = ["mix_format", "mix_lufs", "mix_peak_db", "mix_room_tone", "mix_stereo"];

const PARAMETERS = "This method's parameters";
const GROUPS = {
  "What to send": ["file"],
  Separation: ["method", "talkers", "min_talkers", "max_talkers", "azimuths", "rttm"],
  [PARAMETERS]: [],
  Microphone: [
    "device",
    "format",
    "side_cm",
    "mic_positions",
    "channels",
    "playback_channels",
    "orientation",
    "rotation_deg",
  ],
  Transcript: ["transcribe", "language"],
  Scores: ["reference", "metrics"],
  Files: ["sample_rate", "output_format", "clips", "mix", ...MIX_FIELDS],
};

/** All that an upload can have, with the page's own defaults. */
export function uploadForm(schema, { without, ...start }) {
  const fields = { ...schema.fields };
  for (const [name, value] of Object.entries(PAGE_DEFAULTS)) fields[name] = { ...fields[name], default: value };
  return optionsForm(
    { ...schema, fields },
    { names: Object.keys(fields).filter((name) => name !== without), ...start },
  );
}

/**
 * `names` are the fields to offer; `values` and `files`, as [field, file] pairs, are what to start from.
 * `obstacle(method, values)` says in a few words why a method cannot work, if it cannot.
 * Returns {element, values(), files()}. In values(), null stands for the default.
 */
export function optionsForm({ fields: schemas, methods }, { names, values = {}, files = [], obstacle = () => null }) {
  const filesFor = (name) => files.filter(([owner]) => owner === name).map(([, file]) => file);
  const fields = new Map(names.map((name) => [name, field(name, schemas[name], values[name], filesFor(name))]));
  const parameters = new Set(Object.values(methods).flatMap((method) => Object.keys(method.parameters)));
  const grouped = new Set([...Object.values(GROUPS).flat(), ...parameters]);
  const groups = { ...GROUPS, [PARAMETERS]: [...parameters], Other: names.filter((name) => !grouped.has(name)) };
  const fieldsets = Object.entries(groups).map(([title, members]) =>
    h(
      "fieldset",
      h("legend", title),
      h(
        "div.fields",
        members.map((name) => fields.get(name)?.element),
      ),
    ),
  );

  const valueOf = ({ input }) => (!input.disabled && input.value.trim()) || null;
  const currentValues = () =>
    Object.fromEntries([...fields].filter(([, one]) => !one.files).map(([name, one]) => [name, valueOf(one)]));
  const methodField = fields.get("method");
  const methodNamed = (value) => methods[value || schemas.method.default];

  function showWhatApplies() {
    const method = methodNamed(methodField.input.value);
    const takes = { rttm: method.takes_guide, azimuths: method.takes_azimuths };
    for (const name of MIX_FIELDS) takes[name] = fields.get("mix").input.value === "true";
    methodField.hint.textContent = method.summary;
    for (const [name, { element, input }] of fields) {
      element.hidden = input.disabled = parameters.has(name) ? !(name in method.parameters) : takes[name] === false;
      if (name in method.parameters) showDefault(input, method.parameters[name]);
    }
    for (const fieldset of fieldsets) fieldset.hidden = !fieldset.querySelector(".field:not([hidden])");
    for (const option of methodField.input.options) {
      const offered = methodNamed(option.value);
      const reason = obstacle(offered, currentValues());
      option.disabled = Boolean(reason);
      option.text = reason ? `${offered.name} (${reason})` : offered.name;
    }
  }
  showWhatApplies();

  return {
    element: h("div.options", { onchange: showWhatApplies }, fieldsets),
    values: currentValues,
    files: () =>
      [...fields].flatMap(([name, one]) =>
        one.files && !one.input.disabled ? one.files().map((file) => [name, file]) : [],
      ),
  };
}
