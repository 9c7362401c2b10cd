// A job that is waiting or running.

import { cancelJob } from "../api.js";
import { h, setText } from "../dom.js";
import { errorSlot } from "../notices.js";
import { capitalized, percent } from "../words.js";
import { stageOf, stagesOf } from "./status.js";

const WAITS = {
  warm_up: "After an install or an upgrade it compiles its code once, which takes a few minutes.",
  worker: "No worker is running. The job starts as soon as one is.",
};

export function progressPanel(first) {
  const errors = errorSlot();
  const [stage, share] = [h("h2", { "aria-live": "polite" }), h("span.share")];
  const bar = h("progress", { "aria-label": "Progress" });
  const why = h("p.muted");
  const names = stagesOf(first);
  const steps = names.map((name) => h("li", capitalized(name)));
  const element = h(
    "section.card.progress-panel",
    h("header", stage, share),
    why,
    bar,
    h("ol.steps", steps),
    errors.element,
    h(
      "footer",
      h("p.muted", "You can close this page. The job carries on, and this link leads back to it."),
      h("button", { onclick: errors.guarded(() => cancelJob(first.id)) }, "Cancel job"),
    ),
  );

  function update(job) {
    setText(stage, stageOf(job));
    setText(why, WAITS[job.waiting_for] ?? "");
    why.hidden = !why.textContent;
    setText(share, job.status === "running" ? percent(job.progress) : "");
    bar.value = job.progress;
    const reached = names.indexOf(job.stage);
    steps.forEach(
      (step, index) => (step.dataset.state = index < reached ? "done" : index === reached ? "now" : "ahead"),
    );
  }
  return { element, update };
}
