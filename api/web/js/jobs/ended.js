// A job that ended without a result.

import { listJobs } from "../api.js";
import { h } from "../dom.js";
import { errorNotice, errorSlot } from "../notices.js";
import { formatQuestion } from "../options/format-question.js";
import { persistently } from "../polling.js";
import { openRerun, runAgain } from "./rerun.js";
import { isAsking, lacksFormat } from "./status.js";

const KEPT = "The recording is still here, so you can run it again without uploading.";

export async function endedPanel(job, { signal, errors }) {
  const card = (title, text) => h("section.card.padded", h("h2", title), h("p.muted", text));
  if (job.status === "canceled") return card("Canceled", KEPT);
  if (!lacksFormat(job)) return failure(job);
  const { jobs } = await persistently(() => listJobs({ upload_id: job.upload_id }, signal), signal, errors.show);
  if (!isAsking(job, jobs)) return card("Answered", "The format was unclear, so this recording was run again.");
  return h(
    "section.card.padded",
    formatQuestion(job.error.message, (answer) => runAgain(job, Object.entries(answer))),
  );
}

function failure(job) {
  const errors = errorSlot();
  const change = h("button", { onclick: errors.guarded(() => openRerun(job)) }, "Change options");
  return [errorNotice(job.error, change), errors.element, h("p.muted", KEPT)];
}
