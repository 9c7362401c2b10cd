// Errors and warnings. The service's message names the cause; the heading says what it means for the user.

import { Problem } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { sentence } from "./words.js";

export const OPTION_CODES = ["invalid_option", "channel_mismatch", "method_mismatch", "webhook_refused"];

const HEADINGS = [
  ["The service cannot be reached", "offline unavailable"],
  ["The service has run into trouble", "internal_error crashed worker_lost out_of_memory storage_error storage_full"],
  ["This is not a recording that can be read", "not_audio empty_file damaged_file unreadable_file non_finite_samples"],
  ["This recording has too few channels", "too_few_channels"],
  ["The microphone has a fault", "dead_channel identical_channels inverted_channel"],
  ["These files are not one recording", "parts_mismatch"],
  ["This is more than the service takes", "too_large too_long too_many_channels too_many_files time_limit"],
  ["There is no room for another job", "too_many_jobs storage_quota"],
  ["The options do not fit", OPTION_CODES.join(" ")],
  ["The guide cannot be used", "invalid_guide guide_too_long"],
  ["Check the reference voices", "silent_reference unmatched_reference"],
  ["This voice cannot be kept", "not_speech too_little_speech several_voices"],
  ["One voice has several names", "same_voice"],
  ["A file has moved or changed", "file_gone"],
  ["This correction cannot be made", "invalid_edit unknown_talker"],
  ["The upload stalled", "upload_stalled"],
  ["Nothing is here", "not_found"],
  ["A key is needed", "unauthorized"],
  ["Voices cannot be recognised here", "no_voice_model people_not_named other_voice_model"],
  ["Words are missing", "transcription_failed transcription_unavailable"],
  ["You were signed out", "signed_out"],
  ["Check the format", "ambiguous_format format_uncertain format_contradicted"],
  ["Check the microphone", "orientation_assumed side_contradicted side_estimated linear_array"],
  ["The recording is too loud in places", "clipped_input"],
  ["The file was not finished properly", "truncated_input unfinished_header"],
  ["The recording is damaged in places", "damaged_input"],
  ["The level was changed", "gain_applied"],
  ["No speech was heard", "no_speech"],
  ["Some speech is in Leftover", "unassigned_speech"],
];

/** The service speaks of the fields of result.json, and the page of its lanes. */
const inPageWords = (message) =>
  message.replace(/\bthe residual\b/g, "Leftover").replace("listed as unassigned", "marked as stray speech");

function notice(kind, { code, message }, otherwise, more) {
  const heading = HEADINGS.find(([, codes]) => codes.split(" ").includes(code))?.[0] ?? otherwise;
  const role = kind === "error" ? "alert" : "note";
  return h(
    `div.notice.${kind}`,
    { role },
    icon("alert"),
    h("div", h("strong", heading), h("p", sentence(inPageWords(message))), more),
  );
}

export const errorNotice = (problem, ...more) => notice("error", problem, "That did not work", more);
export const warningNotice = (warning) => notice("warning", warning, "Worth knowing");

/** A place for the latest error. It takes no room while there is none. */
export function errorSlot() {
  const element = h("div.slot");
  let shown;

  function show(problem) {
    if (problem?.message !== shown) fill(element, problem && errorNotice(problem));
    shown = problem?.message;
  }

  function report(error) {
    if (error.name === "AbortError") return;
    show(error);
    if (!(error instanceof Problem)) reportError(error);
  }

  /** Runs `action` and shows its failure. Calls made meanwhile are dropped, so a double click acts once. */
  function guarded(action) {
    let busy = false;
    return async (event) => {
      event?.preventDefault();
      if (busy) return;
      busy = true;
      show(null);
      await action().catch(report);
      busy = false;
    };
  }

  return { element, show, report, guarded };
}
