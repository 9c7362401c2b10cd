// The uploads that are waiting, under way or refused.

import { fill, h, iconButton, keyedRows, setText } from "../dom.js";
import { errorNotice, errorSlot, OPTION_CODES } from "../notices.js";
import { formatQuestion } from "../options/format-question.js";
import { bytes, dotted, filesTitle, length } from "../words.js";
import { openCorrection } from "./correct.js";
import { uploads } from "./queue.js";

// Before this, the rate says more about buffers than about the network.
const SETTLED_SECONDS = 3;
const WORTH_RETRYING = ["unauthorized", "too_many_jobs", "storage_quota", "storage_full", "upload_stalled"];

/** By upload. A question comes back as it was filled in if its answer is refused. */
const questions = new WeakMap();

export function uploadList(signal) {
  const list = h("ul.card.rows.uploads", { "aria-label": "Uploads" });
  const show = keyedRows(list, (item) => item, row);
  function update() {
    const hasNews = uploads.items.length > list.children.length;
    show(uploads.items);
    if (hasNews) list.scrollIntoView({ block: "nearest" });
  }
  uploads.addEventListener("change", update, { signal });
  show(uploads.items);
  return list;
}

function row(item) {
  const title = filesTitle(item.files);
  const [name, status, trouble] = [h("strong"), h("span.muted"), h("div.slot")];
  const bar = h("progress", { "aria-label": `Upload of ${title}` });
  const remove = iconButton("close", `Remove the upload of ${title}`, () => uploads.remove(item));
  let shownProblem = null;
  return {
    element: h("li", h("div.row", h("div.row-text", name, status), remove), bar, trouble),
    update() {
      setText(name, filesTitle(item.files));
      setText(status, statusOf(item));
      bar.hidden = item.state === "refused";
      bar.value = item.share;
      if (item.problem === shownProblem) return;
      shownProblem = item.problem;
      fill(trouble, item.problem && remedy(item));
      if (item.problem) trouble.scrollIntoView({ block: "nearest" });
    },
  };
}

function statusOf({ state, share, size, startedAt }) {
  if (state !== "sending") return dotted(state === "waiting" ? "Waiting" : "Not uploaded", bytes(size));
  if (share === 1) return "Checking the recording";
  const elapsed = (performance.now() - startedAt) / 1000;
  const left =
    elapsed > SETTLED_SECONDS && share > 0 && `about ${length(Math.max((elapsed / share) * (1 - share), 10))} left`;
  return dotted(`Uploading ${bytes(Math.round(share * size))} of ${bytes(size)}`, left);
}

function remedy(item) {
  const { problem } = item;
  if (problem.code === "ambiguous_format") {
    questions.set(
      item,
      formatQuestion(problem.message, (answer) => uploads.send(item, { answer })),
    );
    return questions.get(item);
  }
  const errors = errorSlot();
  function sendApart() {
    uploads.remove(item);
    uploads.add(item.files.map((file) => ({ files: [file], extras: [], options: item.options })));
  }
  const ways = h(
    "div.actions",
    (problem.isPassing || WORTH_RETRYING.includes(problem.code)) &&
      h("button", { onclick: () => uploads.send(item) }, "Try again"),
    problem.code === "parts_mismatch" &&
      !item.extras.length &&
      h("button", { onclick: sendApart }, "Send each by itself"),
    h("button", { onclick: errors.guarded(() => openCorrection(item)) }, "Change files or options"),
  );
  const isAnswerRefused = OPTION_CODES.includes(problem.code) && item.answer;
  return [errorNotice(problem, ways), errors.element, isAnswerRefused && questions.get(item)];
}
