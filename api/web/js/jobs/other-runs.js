// The other jobs on the same upload, each with a way to compare.

import { isUnfinished, listJobs } from "../api.js";
import { h, icon, keyedRows } from "../dom.js";
import { errorSlot } from "../notices.js";
import { differences } from "../options/differences.js";
import { pause, persistently, visible } from "../polling.js";
import { compareLink, jobLink } from "../routes.js";
import { dotted, moment } from "../words.js";
import { showStatus } from "./status.js";

const POLL_SECONDS = 2;

export function otherRuns(job, signal) {
  const [list, errors] = [h("ul.rows"), errorSlot()];
  const element = h(
    "section.card.titled",
    { hidden: true },
    h("h2", "Other versions of this recording"),
    errors.element,
    list,
  );
  const show = keyedRows(
    list,
    (other) => other.id,
    (other) => row(other, job),
  );

  async function watch() {
    for (;;) {
      const { jobs } = await persistently(() => listJobs({ upload_id: job.upload_id }, signal), signal, errors.show);
      const others = jobs.filter((other) => other.id !== job.id);
      show(others);
      element.hidden = !others.length;
      if (!others.some(isUnfinished)) return;
      await pause(POLL_SECONDS).then(visible);
    }
  }
  watch().catch(errors.report);
  return element;
}

function row(other, job) {
  const badge = showStatus(other);
  const compare = h("a.button", { href: compareLink(job.id, other.id) }, icon("compare"), "Compare");
  const facts = h("span.muted", dotted(...differences(other, job), moment(other.created_at)));
  const link = h("a.row-text", { href: jobLink(other.id) }, h("strong", other.options.method), facts);
  return {
    element: h("li", h("div.row", link, badge, compare)),
    update(latest) {
      showStatus(latest, badge);
      compare.hidden = !job.result || latest.status !== "succeeded";
    },
  };
}
