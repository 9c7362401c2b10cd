// The recordings that come with the service.

import { request } from "../api.js";

export const SAMPLES = { "b-format": "B-format sample", triangle: "Triangle sample" };

const fetched = async (name) => new File([await request(`samples/${name}`, { read: "blob" })], name);

/** The recording, and its clean voices, so that the result has scores. */
export async function loadSample(name) {
  const sample = (await request("samples/truth.json"))[name];
  const [file, ...voices] = await Promise.all(
    [sample.file, ...sample.talkers.map((talker) => talker.reference)].map(fetched),
  );
  return { files: [file], extras: voices.map((voice) => ["reference", voice]) };
}
