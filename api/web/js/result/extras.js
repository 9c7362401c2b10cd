// What can be added to a finished result without separating again: a transcript and a mix.

import { openDialog } from "../dialog.js";
import { h, icon } from "../dom.js";
import { revise } from "../jobs/rerun.js";
import { field } from "../options/field.js";
import { MIX_FIELDS } from "../options/form.js";

const EXTRAS = {
  transcribe: { title: "Transcribe", about: "Writes down who said what, overlaps included.", names: ["language"] },
  mix: { title: "Make a mix", about: "One file with every talker at the same loudness.", names: MIX_FIELDS },
};

export function extraButtons(run, { fields }) {
  const { job } = run;
  const hasAllWords = job.result.transcript && !job.result.warnings.some(({ code }) => code === "transcription_failed");
  const isOffered = (option) => option in fields && run.talkers.length > 0 && !(option === "transcribe" && hasAllWords);
  return Object.entries(EXTRAS)
    .filter(([option]) => isOffered(option))
    .map(([option, extra]) =>
      h("button", { onclick: () => ask(run, fields, option, extra) }, icon(option), extra.title),
    );
}

function ask({ job }, schemas, option, { title, about, names }) {
  const fields = names.map((name) => field(name, schemas[name], job.options[name]));
  const values = () => Object.fromEntries(fields.map(({ input }) => [input.name, input.value.trim() || null]));
  openDialog({
    title,
    body: [
      h("p.muted", about, " It comes as a new version of this result, with the same tracks."),
      h(
        "div.fields",
        fields.map(({ element }) => element),
      ),
    ],
    confirm: title,
    action: () => revise(job, { options: { ...values(), [option]: true } }),
  });
}
