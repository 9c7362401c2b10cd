// Cuts a stretch out of one of the service's WAV or RF64 files, as a small WAV file of its own.

import { joined, readBytes, viewOf } from "./ranges.js";

// Room for a Broadcast WAV chunk before the data.
const HEADER_BYTES = 4096;
const ascii = (text) => new TextEncoder().encode(text);

/** Returns cut(from, to, signal), in samples, which gives {bytes, firstSample}. */
export async function openWav(file, signal) {
  const head = await readBytes(file, 0, HEADER_BYTES, signal);
  const { "fmt ": formatAt, data: dataAt } = chunkOffsets(head);
  const sampleBytes = viewOf(head).getUint16(formatAt + 12, true);
  const header = Uint8Array.of(
    ...ascii("RIFF----WAVEfmt "),
    16,
    0,
    0,
    0,
    ...head.subarray(formatAt, formatAt + 16),
    ...ascii("data----"),
  );

  return async (from, to, cutSignal) => {
    const samples = await readBytes(file, dataAt + from * sampleBytes, dataAt + to * sampleBytes, cutSignal);
    const bytes = joined(header, samples);
    viewOf(bytes).setUint32(4, bytes.length - 8, true);
    viewOf(bytes).setUint32(header.length - 4, samples.length, true);
    return { bytes, firstSample: from };
  };
}

/** Where each chunk's content starts, up to the data. */
function chunkOffsets(head) {
  const offsets = {};
  for (let at = 12; !offsets.data; at += 8 + viewOf(head).getUint32(at + 4, true)) {
    offsets[String.fromCharCode(...head.subarray(at, at + 4))] = at + 8;
  }
  return offsets;
}
