// The files of a form field, as a list. A file input alone could neither start with some nor give up one.

import { fill, h, iconButton } from "../dom.js";

/** `files` need only a name. Returns {element, files()}. */
export function fileList(input, files) {
  const element = h("ul.files");
  function show(next) {
    files = next;
    fill(element, files.map(row));
  }
  function row(file) {
    function remove() {
      show(files.filter((other) => other !== file));
      input.dispatchEvent(new Event("input", { bubbles: true }));
      input.focus();
    }
    return h("li", h("span", file.name), iconButton("close", `Remove ${file.name}`, remove));
  }
  input.addEventListener("change", () => {
    if (input.files.length) show([...(input.multiple ? files : []), ...input.files]);
    input.value = "";
  });
  show(files);
  return { element, files: () => files };
}
