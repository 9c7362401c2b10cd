// Parts of a result file.

import { fileUrl, request } from "../api.js";

/** Bytes from `start` up to `end`. They bypass the cache, which makes requests for one address wait for each other. */
export async function readBytes(file, start, end, signal) {
  const headers = { Range: `bytes=${start}-${Math.min(end, file.size) - 1}` };
  return new Uint8Array(await request(fileUrl(file), { headers, signal, cache: "no-store", read: "arrayBuffer" }));
}

export const viewOf = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);

export function joined(first, second) {
  const bytes = new Uint8Array(first.length + second.length);
  bytes.set(first);
  bytes.set(second, first.length);
  return bytes;
}
