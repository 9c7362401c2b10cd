// One job, followed until it ends.

import { getJob, isUnfinished } from "../api.js";
import { fill, h } from "../dom.js";
import { endedPanel } from "../jobs/ended.js";
import { jobHeader } from "../jobs/header.js";
import { otherRuns } from "../jobs/other-runs.js";
import { progressPanel } from "../jobs/progress.js";
import { warningNotice } from "../notices.js";
import { persistently } from "../polling.js";
import { detailsCard } from "../result/details.js";
import { downloadsCard } from "../result/downloads.js";
import { extraButtons } from "../result/extras.js";
import { saveNamesBeforeDownloads } from "../result/naming.js";
import { openSession } from "../result/session.js";
import { scoresCard } from "../result/scores.js";
import { stage } from "../result/stage.js";
import { transcriptCard } from "../result/transcript.js";
import { transport } from "../result/transport.js";
import { jobTitle, percent } from "../words.js";

// The service answers at once when the job ends, so this only sets how often the bar moves.
const POLL_SECONDS = 0.5;

export async function jobView(context, id) {
  const { root, signal, errors } = context;
  const ask = (wait) => persistently(() => getJob(id, signal, wait), signal, errors.show);
  let job = await ask(0);

  if (isUnfinished(job)) {
    const panel = progressPanel(job);
    fill(root, jobHeader(job), panel.element);
    while (isUnfinished(job)) {
      panel.update(job);
      document.title = `${percent(job.progress)} · ${jobTitle(job)}`;
      job = await ask(POLL_SECONDS);
    }
  }
  document.title = `${jobTitle(job)} · unmingle`;
  const others = otherRuns(job, signal);
  fill(
    root,
    job.result ? await resultBody(job, others, context) : [jobHeader(job), await endedPanel(job, context), others],
  );
}

async function resultBody(job, others, context) {
  const session = await openSession([job], context);
  const [run] = session.runs;
  saveNamesBeforeDownloads(run, context.signal);
  return [
    jobHeader(job, extraButtons(run, session.schema)),
    job.result.warnings.map(warningNotice),
    h("section.card.studio", { "aria-label": "Player" }, stage(run, session), transport(session)),
    transcriptCard(run, session),
    others,
    scoresCard(run),
    h("div.columns", downloadsCard(run), detailsCard(job)),
  ];
}
