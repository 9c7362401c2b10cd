// Other files or options for an upload that was refused, starting from those it had.

import { Problem } from "../api.js";
import { openDialog } from "../dialog.js";
import { errorNotice } from "../notices.js";
import { uploadForm } from "../options/form.js";
import { loadSchema } from "../options/schema.js";
import { filesOf, uploads } from "./queue.js";

export async function openCorrection(item) {
  const files = filesOf(item).filter(([, file]) => !item.problem.files?.includes(file));
  const form = uploadForm(await loadSchema(), { values: { ...item.options, ...item.answer }, files });
  async function send() {
    const { file = [], extras = [] } = Object.groupBy(form.files(), ([name]) => (name === "file" ? name : "extras"));
    if (!file.length) throw new Problem("no_file", "choose the recording");
    uploads.correct(item, { options: form.values(), files: file.map(([, one]) => one), extras });
  }
  openDialog({
    title: "Change files or options",
    body: [errorNotice(item.problem), form.element],
    confirm: "Separate",
    action: send,
  });
}
