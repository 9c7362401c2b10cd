import { h } from "../dom.js";
import { LONGEST_NAME, plainName } from "../words.js";

/** {element, input, value()} */
export function nameField(value) {
  const input = h("input", { type: "text", value, required: true, maxlength: LONGEST_NAME, spellcheck: "false" });
  return { element: h("label.field", h("span", "Name"), input), input, value: () => plainName(input.value) };
}
