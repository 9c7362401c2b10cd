// A job's title, facts and actions.

import { archiveUrl } from "../api.js";
import { h, icon } from "../dom.js";
import { errorSlot } from "../notices.js";
import { go, HOME, jobLink } from "../routes.js";
import { counted, dotted, FORMATS, jobTitle, length, revisionOf } from "../words.js";
import { confirmDelete } from "./delete.js";
import { openRerun } from "./rerun.js";

export const backLink = (href, text) => h("a.back", { href }, icon("back"), text);

/** `extras` are more buttons. */
export function jobHeader(job, extras) {
  const { result } = job;
  const errors = errorSlot();
  const facts = dotted(
    result && counted(result.talkers.length, "talker"),
    job.duration && length(job.duration),
    FORMATS[result?.input.format]?.name,
    `method ${job.options.method}`,
    revisionOf(job),
  );
  const earlier = job.edits && job.parent_id && [" · ", h("a", { href: jobLink(job.parent_id) }, "The version before")];
  return [
    h(
      "header.job-header",
      backLink(HOME, "Recordings"),
      h("div", h("h1", jobTitle(job)), h("p.muted", facts, earlier)),
      h(
        "div.actions",
        extras,
        h("button", { onclick: errors.guarded(() => openRerun(job)) }, icon("again"), "Run again"),
        h("button", { onclick: () => confirmDelete(job, () => go(HOME)) }, icon("delete"), "Delete"),
        result && h("a.button.primary", { href: archiveUrl(job), download: true }, icon("download"), "Download all"),
      ),
    ),
    errors.element,
  ];
}
