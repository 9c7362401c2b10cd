// The HTTP API. Every failure becomes a Problem. The key is traded for a cookie and never kept.
// Addresses are relative to the page, so that a proxy may serve it under any path.

export class Problem extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }

  get isPassing() {
    return ["offline", "unavailable", "storage_error", "internal_error"].includes(this.code);
  }
}

/** Fires "unauthorized" when a request lacks a valid session. */
export const session = new EventTarget();

const offline = () => new Problem("offline", "check your connection, and that the service is running");

/** From the body of a refusal, which a proxy may have written. */
function refusal(status, body) {
  if (status === 401) session.dispatchEvent(new Event("unauthorized"));
  if (body?.code) return new Problem(body.code, body.detail);
  const code = { 413: "too_large", 502: "unavailable", 503: "unavailable", 504: "unavailable" }[status];
  return new Problem(code ?? "internal_error", `the server answered with status ${status}`);
}

/** `read` names the Response method that reads the body. */
export async function request(url, { read = "json", ...options } = {}) {
  try {
    const response = await fetch(url, options);
    if (!response.ok) throw refusal(response.status, await response.json().catch(() => null));
    return response.status === 204 ? null : await response[read]();
  } catch (error) {
    throw error instanceof TypeError ? offline() : error;
  }
}

const send = (method, url, body, headers) =>
  request(url, { method, headers: { "Content-Type": "application/json", ...headers }, body: JSON.stringify(body) });

export function toForm(pairs) {
  const form = new FormData();
  for (const [name, value] of pairs) form.append(name, value ?? "");
  return form;
}

/** Requests under one key make one job. Not randomUUID, which a page on plain HTTP has only at localhost. */
export const newIdempotencyKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export const signIn = (key) => request("v1/session", { method: "POST", headers: { Authorization: `Bearer ${key}` } });
export const signOut = () => request("v1/session", { method: "DELETE" });

export const listJobs = (filters, signal) => request(`v1/jobs?${new URLSearchParams(filters)}`, { signal });
export const getJob = (id, signal, wait = 0) => request(`v1/jobs/${id}?wait=${wait}`, { signal });
export const cancelJob = (id) => request(`v1/jobs/${id}/cancel`, { method: "POST" });
export const deleteJob = (id) => request(`v1/jobs/${id}`, { method: "DELETE" });
export const rerunJob = (id, pairs, key) =>
  request(`v1/jobs/${id}/rerun`, { method: "POST", headers: { "Idempotency-Key": key }, body: toForm(pairs) });
export const editJob = (id, changes, key) => send("POST", `v1/jobs/${id}/edits`, changes, { "Idempotency-Key": key });
export const nameTalker = (id, talker, name) => send("PATCH", `v1/jobs/${id}`, { talkers: { [talker]: name } });

export const listPeople = (signal) => request("v1/people", { signal });
export const keepSample = (name, file) =>
  request("v1/people", {
    method: "POST",
    body: toForm([
      ["name", name],
      ["file", file],
    ]),
  });
export const keepTalker = (name, id, talker) => send("POST", "v1/people", { name, job_id: id, talker });
export const renamePerson = (id, name) => send("PATCH", `v1/people/${id}`, { name });
export const deletePerson = (id) => request(`v1/people/${id}`, { method: "DELETE" });

export const isUnfinished = (job) => job.status === "queued" || job.status === "running";
export const hasInput = (job, role) => job.inputs.some((input) => input.role === role);
export const fileOf = (job, name) => job.files.find((file) => file.name === name);
export const fileUrl = (file) => `.${file.url}`;
export const archiveUrl = (job) => `v1/jobs/${job.id}/archive?named=true`;

/** XMLHttpRequest, because fetch tells nothing of an upload's progress. It streams the files from disk. */
export function createJob(form, key, signal, onProgress) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const xhr = new XMLHttpRequest();
    xhr.open("POST", "v1/jobs");
    xhr.setRequestHeader("Idempotency-Key", key);
    xhr.responseType = "json";
    xhr.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    xhr.onload = () => (xhr.status === 202 ? resolve(xhr.response) : reject(refusal(xhr.status, xhr.response)));
    xhr.onerror = () => reject(offline());
    xhr.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => xhr.abort());
    xhr.send(form);
  });
}
