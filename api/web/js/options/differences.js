import { hasInput } from "../api.js";
import { counted, typed } from "../words.js";

/** What `job` was given that `other` was not, apart from the method. */
export function differences(job, other) {
  const options = Object.entries(job.options)
    .filter(([name, value]) => name !== "method" && value != null && typed(value) !== typed(other.options[name]))
    .map(([name, value]) => `${name} = ${typed(value)}`);
  const isGuided = hasInput(job, "rttm") && !hasInput(other, "rttm");
  return [job.edits?.length && counted(job.edits.length, "correction"), ...options, isGuided && "with a guide"].filter(
    Boolean,
  );
}
