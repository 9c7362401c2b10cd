// A job's state, in words.

import { h, setText } from "../dom.js";
import { counted, percent } from "../words.js";

const STAGES = {
  fetching: "Fetching the recording",
  reading: "Reading the recording",
  separating: "Separating the voices",
  scoring: "Scoring the tracks",
  writing: "Writing the files",
  mixing: "Making the mix",
  transcribing: "Writing down the words",
};
const WAITS = { warm_up: "The service is warming up", worker: "Waiting for a worker" };

export const stageOf = (job) =>
  job.status === "queued" ? (WAITS[job.waiting_for] ?? "Waiting for its turn") : (STAGES[job.stage] ?? "Starting");

/** The stages that `job` goes through. */
export function stagesOf({ inputs, edits, options }) {
  const isNeeded = {
    fetching: !edits && inputs.some((input) => input.url),
    separating: !edits,
    mixing: options.mix,
    transcribing: options.transcribe,
  };
  return Object.keys(STAGES).filter((name) => !(name in isNeeded) || isNeeded[name]);
}

export const lacksFormat = (job) => job.error?.code === "ambiguous_format";

/** Whether `job` asks for its format, and none of `jobs` has been made in answer. */
export const isAsking = (job, jobs) =>
  lacksFormat(job) && !jobs.some((other) => other.upload_id === job.upload_id && other.created_at > job.created_at);

function statusOf(job) {
  if (job.status === "running") return `Running ${percent(job.progress)}`;
  if (job.status === "succeeded") return counted(job.talker_count, "talker");
  if (lacksFormat(job)) return job.isAsking ? "Needs an answer" : "Format unclear";
  return { queued: "Waiting", failed: "Failed", canceled: "Canceled" }[job.status];
}

export function showStatus(job, badge = h("span.badge")) {
  badge.dataset.status = lacksFormat(job) ? (job.isAsking ? "asking" : "answered") : job.status;
  setText(badge, statusOf(job));
  return badge;
}
