// Uploads, one at a time. They carry on while other views are open.

import { refreshAccount } from "../account.js";
import { createJob, newIdempotencyKey, Problem, session, toForm } from "../api.js";
import { PAGE_DEFAULTS } from "../options/schema.js";
import { bytes, filesTitle } from "../words.js";

/** Fires "change", and "accepted" with {job, wasAlone}. An item is "waiting", "sending" or "refused". */
class Uploads extends EventTarget {
  items = [];
  #turn = Promise.resolve();

  get unsent() {
    return this.items.filter((item) => item.state !== "refused");
  }

  /** A recording is {files, extras, options}. `extras` are [field, file] pairs, and null options are left out. */
  add(recordings) {
    const drop = { isOfMany: recordings.length > 1 };
    for (const recording of recordings) {
      this.items.push({ drop });
      this.send(this.items.at(-1), recording);
    }
  }

  /** Without `changes` it is the same request again, which makes no second job. `answer` adds to the options. */
  send(item, changes) {
    if (changes) Object.assign(item, changes, { key: newIdempotencyKey() });
    const size = filesOf(item).reduce((sum, [, file]) => sum + file.size, 0);
    this.#change(item, { state: "waiting", size, share: 0, problem: null, controller: new AbortController() });
    this.#turn = this.#turn.then(() => this.#upload(item));
  }

  /** Sends `item` changed. Its new options also go to all of its drop that had the same ones, and the same refusal. */
  correct(item, { options, ...files }) {
    const likeness = (one) => JSON.stringify([one.options, one.problem?.message]);
    const alike = this.items.filter((one) => one.drop === item.drop && likeness(one) === likeness(item));
    for (const one of alike) this.send(one, { options, answer: null, ...(one === item && files) });
  }

  remove(item) {
    item.controller.abort();
    this.items = this.items.filter((other) => other !== item);
    this.#change(item, {});
  }

  async #upload(item) {
    const { signal } = item.controller;
    try {
      signal.throwIfAborted();
      await checkRoom(item.size);
      await checkFiles(item);
      this.#change(item, { state: "sending", startedAt: performance.now() });
      const job = await createJob(formOf(item), item.key, signal, (share) => this.#change(item, { share }));
      this.remove(item);
      const wasAlone = !item.drop.isOfMany && !this.unsent.length;
      this.dispatchEvent(new CustomEvent("accepted", { detail: { job, wasAlone } }));
    } catch (error) {
      // A browser reports a file that it cannot read as a lost connection.
      const problem = await checkFiles(item).then(
        () => error,
        (gone) => gone,
      );
      if (!signal.aborted) this.#change(item, { state: "refused", problem });
    }
  }

  #change(item, values) {
    Object.assign(item, values);
    this.dispatchEvent(new Event("change"));
  }
}

/** Asked first, because a browser may show a refusal in the middle of an upload as a lost connection. */
async function checkRoom(size) {
  const account = await refreshAccount();
  if (size > account.max_bytes) {
    throw new Problem("too_large", `this upload is ${bytes(size)}, and the limit is ${bytes(account.max_bytes)}`);
  }
  const free = Math.max(account.max_stored_bytes - account.stored_bytes, 0);
  if (size > free) {
    throw new Problem(
      "storage_quota",
      `this upload is ${bytes(size)}, and you have ${bytes(free)} left; delete some jobs`,
    );
  }
}

/** Its problem lists the unreadable ones as `files`. */
async function checkFiles(item) {
  const files = [];
  for (const [, file] of filesOf(item)) {
    const reader = file.stream().getReader();
    await reader.read().then(
      () => reader.cancel(),
      () => files.push(file),
    );
  }
  if (!files.length) return;
  const message = `the file ${filesTitle(files)} can no longer be read where it was chosen; choose it again`;
  throw Object.assign(new Problem("file_gone", message), { files });
}

export const filesOf = ({ files, extras }) => [...extras, ...files.map((file) => ["file", file])];

function formOf(item) {
  const given = Object.entries({ ...item.options, ...item.answer }).filter(([, value]) => value !== null);
  return toForm([...Object.entries({ ...PAGE_DEFAULTS, ...Object.fromEntries(given) }), ...filesOf(item)]);
}

export const uploads = new Uploads();

session.addEventListener("replaced", () => uploads.items.forEach((item) => uploads.remove(item)));
addEventListener("beforeunload", (event) => {
  if (uploads.unsent.length) event.preventDefault();
});
