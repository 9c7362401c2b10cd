// What a WAV or FLAC file says of itself: enough to tell which files belong together.

const BEXT_CLOCK_AT = 338;
const MOST_CHUNKS = 64;

const bytesOf = async (file, at, count) => new DataView(await file.slice(at, at + count).arrayBuffer());
const tagOf = (view) => String.fromCharCode(...new Uint8Array(view.buffer, 0, 4));

/** {channels, rate, frames, firstFrame}, or null for any other or a damaged file, which is the service's to judge. */
export async function readHeader(file) {
  try {
    const tag = tagOf(await bytesOf(file, 0, 4));
    if (tag === "fLaC") return flacHeader(await bytesOf(file, 18, 8));
    return ["RIFF", "RF64", "BW64"].includes(tag) ? await wavHeader(file) : null;
  } catch {
    return null;
  }
}

function flacHeader(view) {
  const bits = view.getBigUint64(0);
  const [rate, channels, frames] = [bits >> 44n, ((bits >> 41n) & 7n) + 1n, bits & (2n ** 36n - 1n)].map(Number);
  return { channels, rate, frames, firstFrame: 0 };
}

async function wavHeader(file) {
  const chunks = {};
  for (let at = 12, count = 0; at + 8 <= file.size && count < MOST_CHUNKS; count += 1) {
    const head = await bytesOf(file, at, 8);
    const size = Math.min(head.getUint32(4, true), file.size - at - 8);
    chunks[tagOf(head)] ??= { at: at + 8, size };
    at += 8 + size + (size % 2);
  }
  const longAt = async (at) => Number((await bytesOf(file, at, 8)).getBigUint64(0, true));
  const format = await bytesOf(file, chunks["fmt "].at, 16);
  const dataBytes = chunks.ds64 ? await longAt(chunks.ds64.at + 8) : chunks.data.size;
  return {
    channels: format.getUint16(2, true),
    rate: format.getUint32(4, true),
    frames: Math.floor(dataBytes / format.getUint16(12, true)),
    firstFrame: chunks.bext ? await longAt(chunks.bext.at + BEXT_CLOCK_AT) : 0,
  };
}
