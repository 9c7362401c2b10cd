// The account's jobs, kept up to date.

import { cancelJob, isUnfinished, listJobs } from "../api.js";
import { h, iconButton, keyedRows, setText } from "../dom.js";
import { pause, persistently, visible } from "../polling.js";
import { jobLink } from "../routes.js";
import { dotted, jobTitle, length, moment, revisionOf } from "../words.js";
import { confirmDelete } from "./delete.js";
import { isAsking, showStatus, stageOf } from "./status.js";

const PAGE_SIZE = 25;
const POLL_SECONDS = { busy: 1, idle: 10 };
const STATES = {
  "": "All",
  succeeded: "Finished",
  running: "Running",
  queued: "Waiting",
  failed: "Failed",
  canceled: "Canceled",
};
const TOP = { search: "", status: "", pages: 1, scrollY: 0 };

/** Where the list was when a job was opened from it. */
let place = TOP;

/** {element, watch(), refresh()}. watch() runs until the view closes. */
export function jobList({ signal, errors }) {
  const left = place;
  place = TOP;
  let { pages } = left;
  let isStale = false;
  let wake = () => {};
  function refresh() {
    isStale = true;
    wake();
  }
  function showPages(count) {
    pages = count;
    refresh();
  }

  const search = h("input", {
    type: "search",
    value: left.search,
    maxlength: 200,
    placeholder: "Search",
    "aria-label": "Search recordings",
  });
  const status = h(
    "select",
    { "aria-label": "Show" },
    Object.entries(STATES).map(([value, text]) => h("option", { value, selected: value === left.status }, text)),
  );
  const filters = () => ({ search: search.value.trim(), status: status.value });
  const list = h("ul.card.rows.jobs", {
    onclick: ({ target }) => target.closest("a") && (place = { ...filters(), pages, scrollY }),
  });
  const older = h("button", { onclick: () => showPages(pages + 1) }, "Show older");
  const none = h("p.card.padded.muted", "No recording matches.");
  const element = h(
    "section.job-list",
    { hidden: true },
    h("header", h("h2", "Your recordings"), h("div.field", { oninput: () => showPages(1) }, search, status)),
    list,
    none,
    older,
  );
  const show = keyedRows(
    list,
    (job) => job.id,
    (job) => row(job, errors, refresh),
  );

  async function load() {
    const asked = Object.fromEntries(Object.entries(filters()).filter(([, value]) => value));
    let page = await listJobs({ ...asked, limit: PAGE_SIZE }, signal);
    const jobs = page.jobs;
    for (let loaded = 1; loaded < pages && page.next_cursor; loaded += 1) {
      page = await listJobs({ ...asked, limit: PAGE_SIZE, cursor: page.next_cursor }, signal);
      jobs.push(...page.jobs);
    }
    return { jobs, hasOlder: Boolean(page.next_cursor), asked };
  }

  async function watch() {
    for (let isFirst = true; ; isFirst = false) {
      isStale = false;
      const { jobs, hasOlder, asked } = await persistently(load, signal, errors.show);
      // Among jobs of one state, those that answered a question may be missing.
      show(jobs.map((job) => ({ ...job, isAsking: !asked.status && isAsking(job, jobs) })));
      element.hidden = !jobs.length && !asked.search && !asked.status;
      list.hidden = !jobs.length;
      none.hidden = !list.hidden;
      older.hidden = !hasOlder;
      if (isFirst && left.scrollY) scrollTo(0, left.scrollY);
      const seconds = jobs.some(isUnfinished) ? POLL_SECONDS.busy : POLL_SECONDS.idle;
      if (!isStale) await Promise.race([pause(seconds).then(visible), new Promise((resolve) => (wake = resolve))]);
    }
  }

  return { element, watch, refresh };
}

function row(first, errors, refresh) {
  const title = jobTitle(first);
  const [facts, badge] = [h("span.muted"), showStatus(first)];
  const bar = h("progress", { "aria-label": `Progress of ${title}` });
  const cancel = iconButton(
    "close",
    `Cancel ${title}`,
    errors.guarded(() => cancelJob(first.id).then(refresh)),
  );
  const remove = iconButton("delete", `Delete ${title}`, () => confirmDelete(first, refresh));
  const link = h("a.row-text", { href: jobLink(first.id) }, h("strong", title), facts);
  return {
    element: h("li", h("div.row", link, badge, cancel, remove), bar),
    update(job) {
      const latest = isUnfinished(job) ? stageOf(job) : moment(job.created_at);
      setText(
        facts,
        dotted(job.duration && length(job.duration), job.options.method, revisionOf(job), job.batch, latest),
      );
      showStatus(job, badge);
      cancel.hidden = !isUnfinished(job);
      remove.hidden = isUnfinished(job);
      bar.hidden = job.status !== "running";
      bar.value = job.progress;
    },
  };
}
