// Two results of one recording, side by side, under one playhead.

import { getJob, Problem } from "../api.js";
import { fill, h } from "../dom.js";
import { backLink } from "../jobs/header.js";
import { warningNotice } from "../notices.js";
import { differences } from "../options/differences.js";
import { persistently } from "../polling.js";
import { openSession } from "../result/session.js";
import { scoresCard } from "../result/scores.js";
import { stage } from "../result/stage.js";
import { transport } from "../result/transport.js";
import { jobLink } from "../routes.js";
import { counted, dotted, jobTitle } from "../words.js";

export async function compareView(context, ...ids) {
  const { root, signal, errors } = context;
  const jobs = await persistently(() => Promise.all(ids.map((id) => getJob(id, signal))), signal, errors.show);
  if (jobs[0].upload_id !== jobs[1].upload_id || !jobs.every((job) => job.result)) {
    throw new Problem("not_found", "only two finished runs of one recording can be compared");
  }
  const session = await openSession(jobs, context);
  document.title = `Comparing ${jobTitle(jobs[0])} · unmingle`;

  function side(run, index) {
    const { job } = run;
    return h(
      "section.side",
      { "aria-label": `Run ${run.letter}` },
      h(
        "header",
        h("h2", h("span.letter", run.letter), h("a", { href: jobLink(job.id) }, job.options.method)),
        h("p.muted", dotted(counted(run.talkers.length, "talker"), ...differences(job, jobs[1 - index]))),
      ),
      stage(run, session),
    );
  }

  fill(
    root,
    h(
      "header.job-header",
      backLink(jobLink(jobs[0].id), "Back to the result"),
      h(
        "div",
        h("h1", jobTitle(jobs[0])),
        h("p.muted", "Two versions, side by side. Talkers who speak at the same times share a colour."),
      ),
    ),
    h("div.card.studio", h("div.sides", session.runs.map(side)), transport(session)),
    h(
      "div.columns",
      session.runs.map((run) => h("div.view", scoresCard(run), run.job.result.warnings.map(warningNotice))),
    ),
  );
}
