// What the service says about its options, methods, devices and features.

import { request } from "../api.js";
import { FORMATS } from "../words.js";

/** Where the page's uploads differ from the API's: people who come here listen and edit, and want the full band. */
export const PAGE_DEFAULTS = { sample_rate: "source" };

// Programs name recordings by their addresses; here they are files.
const BY_ADDRESS = ["url", "reference_url", "rttm_url"];
const TRANSCRIPT_FIELDS = ["transcribe", "language"];

let loading = null;

/** {fields, methods, devices}, each by name, and features. `fields` is the upload form's schema. */
export function loadSchema() {
  loading ??= load().catch((error) => {
    loading = null;
    throw error;
  });
  return loading;
}

async function load() {
  const paths = ["openapi.json", "v1/methods", "v1/devices", "v1/features"];
  const [openapi, { methods }, { devices }, features] = await Promise.all(paths.map((path) => request(path)));
  const byName = (list, valueOf = (one) => one) => Object.fromEntries(list.map((one) => [one.name, valueOf(one)]));
  const fields = openapi.components.schemas.Upload.properties;
  for (const name of [...BY_ADDRESS, ...(features.transcribe.available ? [] : TRANSCRIPT_FIELDS)]) delete fields[name];
  fields.format.titles = Object.fromEntries(Object.entries(FORMATS).map(([value, { name }]) => [value, name]));
  fields.device.titles = byName(devices, (device) => device.title);
  return { fields, methods: byName(methods), devices: byName(devices), features };
}
