// One form field, drawn from its JSON schema.

import { h, newId } from "../dom.js";
import { capitalized, typed } from "../words.js";
import { fileList } from "./file-field.js";

const UNITS = { cm: "cm", deg: "°", seconds: "s", samples: "samples", db: "dB" };
const LABELS = {
  file: "Recording",
  mix_lufs: "Mix loudness (LUFS)",
  reference: "Reference voices",
  rttm: "Guide (RTTM)",
  gmm_components: "GMM components",
  webhook_url: "Webhook URL",
};

const EVERY_METHODS_DEFAULT = / Default: .* for .*$/;

function labelOf(name) {
  const words = name.split("_");
  const unit = UNITS[words.at(-1)];
  return LABELS[name] ?? capitalized(unit ? `${words.slice(0, -1).join(" ")} (${unit})` : words.join(" "));
}

const takesFiles = (schema) => (schema.items ?? schema).format === "binary";

function choices(schema) {
  if (schema.type === "boolean")
    return [
      ["true", "Yes"],
      ["false", "No"],
    ];
  return schema.enum?.map((value) => [value, schema.titles?.[value] ?? value]);
}

function control(schema) {
  if (takesFiles(schema)) return h("input", { type: "file", multiple: schema.type === "array" });
  const options = choices(schema);
  if (options) {
    const listed = options.map(([value, text]) =>
      h(
        "option",
        { value: value === typed(schema.default) ? "" : value, selected: value === typed(schema.default) },
        text,
      ),
    );
    return h(
      "select",
      schema.default === undefined && h("option", { value: "" }, schema.titles ? "Not stated" : "Default"),
      listed,
    );
  }
  const placeholder = typed(schema.default);
  if (schema.type !== "integer" && schema.type !== "number") {
    return h("input", {
      type: "text",
      placeholder,
      maxlength: schema.maxLength,
      spellcheck: "false",
      autocapitalize: "off",
    });
  }
  const [min, max] = [schema.minimum ?? schema.exclusiveMinimum, schema.maximum];
  return h("input", { type: "number", placeholder, min, max, step: schema.type === "integer" ? 1 : "any" });
}

/** For a parameter whose default depends on the method. */
export function showDefault(input, value) {
  if (!input.options) input.placeholder = value;
  else input.options[0].text = `Default (${[...input.options].find((option) => option.value === String(value)).text})`;
}

/** {element, input, hint}, and files() if it takes files. An input that is left at its default has the value "". */
export function field(name, schema, value, files = []) {
  const input = Object.assign(control(schema), { id: newId(), name });
  const list = takesFiles(schema) && fileList(input, files);
  if (value != null && typed(value) !== typed(schema.default)) input.value = typed(value);
  const hint = h("small", { id: newId() }, schema.description?.replace(EVERY_METHODS_DEFAULT, ""));
  input.setAttribute("aria-describedby", hint.id);
  // Messages from the service call a field by its own name, so that is shown too.
  const caption = h(
    "div.caption",
    h("label", { for: input.id }, labelOf(name)),
    h("code", { "aria-hidden": true }, name),
  );
  return { element: h("div.field", caption, list.element, input, hint), input, hint, files: list.files };
}

/** A radio button as a card. */
export const choice = (attributes, title, detail) =>
  h("label.choice", h("input", { type: "radio", ...attributes }), h("span", h("strong", title), h("small", detail)));
