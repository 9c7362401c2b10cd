// A new job on the same upload.

import { editJob, hasInput, newIdempotencyKey, rerunJob } from "../api.js";
import { openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { optionsForm } from "../options/form.js";
import { loadSchema } from "../options/schema.js";
import { go, jobLink } from "../routes.js";
import { length } from "../words.js";

/** By request, until it is accepted: one whose answer was lost may have made its job. */
const keys = new Map();

async function derive(create, job, changes) {
  const described = (_, value) => (value instanceof File ? [value.name, value.size, value.lastModified] : value);
  const asked = JSON.stringify([job.id, changes], described);
  if (!keys.has(asked)) keys.set(asked, newIdempotencyKey());
  const { id } = await create(job.id, changes, keys.get(asked));
  keys.delete(asked);
  go(jobLink(id));
}

/** Separates again. `pairs` are [field, value], where null stands for the default. */
export const runAgain = (job, pairs) => derive(rerunJob, job, pairs);

/** Starts from the finished tracks. `changes` has `edits`, `options` or both. */
export const revise = (job, changes) => derive(editJob, job, changes);

export async function openRerun(job) {
  const schema = await loadSchema();
  const stored = job.inputs.filter((input) => input.role !== "file");
  const form = optionsForm(schema, {
    names: [...Object.keys(job.options).filter((name) => name in schema.fields), "rttm", "reference"],
    values: job.options,
    files: stored.map((input) => [input.role, input]),
    obstacle: (method, values) => obstacle(job, method, values),
  });
  function changes() {
    const dropped = stored.filter((input) => !form.files().some(([, file]) => file === input));
    return [
      ...Object.entries(form.values()),
      ...dropped.map(({ role, name }) => (role === "rttm" ? ["keep_rttm", false] : ["drop_references", name])),
      ...form.files().filter(([, file]) => file instanceof File),
    ];
  }
  const guideNote = hasInput(job, "rttm") && " A method that cannot follow your guide runs without it.";
  const correctionsNote = job.edits?.length > 0 && " Your corrections do not carry over.";
  openDialog({
    title: "Run again",
    body: [
      h("p.muted", "The recording is not uploaded again, and this job stays as it is.", guideNote, correctionsNote),
      form.element,
    ],
    confirm: "Separate",
    action: () => runAgain(job, changes()),
  });
}

function obstacle({ result, duration, talker_count: found }, method, values) {
  const format = values.device || values.mic_positions ? "array" : (values.format ?? result?.input.format);
  const kind = format && (format === "triangle" || format === "array" ? format : "b-format");
  if (kind && !method.arrays.includes(kind)) return "not for this microphone";
  if (method.max_seconds && duration > method.max_seconds) return `up to ${length(method.max_seconds)}`;
  const most = method.max_talkers?.[values.inputs ?? method.parameters.inputs];
  const talkers = values.talkers ?? Math.max(Math.min(found, values.max_talkers ?? found), values.min_talkers);
  return talkers > most ? `up to ${most} talkers` : null;
}
