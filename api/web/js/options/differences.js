import { hasInput } from "../api.js";
import { revisionOf, typed } from "../words.js";

// These are said in words.
const UNLISTED = ["method", "transcribe", "mix"];

/** What `job` was given that `other` was not, apart from the method. */
export function differences(job, other) {
  const options = Object.entries(job.options)
    .filter(([name, value]) => !UNLISTED.includes(name) && value != null && typed(value) !== typed(other.options[name]))
    .map(([name, value]) => `${name} = ${typed(value)}`);
  const isGuided = hasInput(job, "rttm") && !hasInput(other, "rttm");
  return [revisionOf(job), ...options, isGuided && "with a guide"].filter(Boolean);
}
