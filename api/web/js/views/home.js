import { fill, h } from "../dom.js";
import { jobList } from "../jobs/list.js";
import { go, jobLink } from "../routes.js";
import { picker } from "../upload/picker.js";
import { uploads } from "../upload/queue.js";
import { uploadList } from "../upload/rows.js";

/** One for the page's life, so that chosen files and options outlast a look at a job. */
const chooser = picker();

export async function homeView(context) {
  const { root, signal } = context;
  const jobs = jobList(context);
  chooser.takeDrops(signal);
  fill(
    root,
    h(
      "section.hero",
      h("h1", "One clean track for every voice"),
      h(
        "p",
        "Give it a recording of people talking over each other. Hear each of them alone, and see where they sat and when they spoke.",
      ),
    ),
    chooser.element,
    uploadList(signal),
    jobs.element,
  );
  uploads.addEventListener(
    "accepted",
    ({ detail: { job, wasAlone } }) => (wasAlone && !chooser.isInUse() ? go(jobLink(job.id)) : jobs.refresh()),
    { signal },
  );
  await jobs.watch();
}
