// Choosing recordings and options. One file with no options set needs no further click.

import { Problem } from "../api.js";
import { h, icon } from "../dom.js";
import { errorSlot } from "../notices.js";
import { uploadForm } from "../options/form.js";
import { loadSchema } from "../options/schema.js";
import { chosenFiles } from "./chosen.js";
import { acceptDrops } from "./drop.js";
import { uploads } from "./queue.js";
import { loadSample, SAMPLES } from "./samples.js";
import { examine } from "./sorting.js";

/** {element, takeDrops(signal), isInUse()} */
export function picker() {
  const [errors, chosen] = [errorSlot(), chosenFiles()];
  const changes = h("span.badge", { hidden: true });
  const more = h("details.more", h("summary", "More options", changes));
  let options = null;

  async function drawOptions() {
    const schema = await loadSchema();
    options ??= uploadForm(schema, { without: "file" });
    more.append(options.element);
  }

  const given = () => Object.fromEntries(Object.entries(options?.values() ?? {}).filter(([, value]) => value));
  const extras = () => options?.files() ?? [];
  function countChanges() {
    const count = Object.keys(given()).length + extras().length;
    changes.textContent = `${count} set`;
    changes.hidden = !count;
  }

  /** Options hold for what they were set for, and not for the next drop. */
  function send(recordings) {
    uploads.add(recordings);
    more.open = false;
    options?.element.remove();
    options = null;
    countChanges();
  }

  async function start() {
    const recordings = chosen.recordings();
    if (!recordings.length) return;
    if (recordings.length > 1 && extras().length) {
      throw new Problem(
        "invalid_option",
        "reference voices and a guide belong to one recording; send each with its own",
      );
    }
    chosen.clear();
    send(recordings.map(withOptions));
  }

  function withOptions({ files, guide }) {
    const isGuided = guide && !extras().some(([name]) => name === "rttm");
    return {
      files: files.map((entry) => entry.file),
      extras: isGuided ? [...extras(), ["rttm", guide.file]] : extras(),
      options: { ...given(), ...files[0].settings },
    };
  }

  async function take(finding) {
    errors.show(null);
    const entries = await examine(await finding);
    if (!entries.length) throw new Problem("no_file", "no recording was found in what you dropped, nor in its folders");
    chosen.add(entries);
    if (chosen.count() === 1 && !more.open && changes.hidden) form.requestSubmit();
  }

  function sampleButton([name, label]) {
    async function sendSample() {
      if (form.reportValidity()) send([{ ...(await loadSample(name)), options: given() }]);
    }
    return h("button", { type: "button", onclick: errors.guarded(sendSample) }, icon("play"), label);
  }

  const input = h("input.unseen", { type: "file", multiple: true });
  input.addEventListener("change", () => {
    if (input.files.length) take([...input.files].map((file) => ({ file, folder: "" }))).catch(errors.report);
    input.value = "";
  });
  const zone = h(
    "label.drop-zone",
    input,
    icon("upload"),
    h("strong", "Drop recordings here, or ", h("u", "choose files")),
    h("span.muted", "From an ambisonic microphone, a three-microphone triangle or another small array"),
  );
  const form = h(
    "form.card.picker",
    { onsubmit: errors.guarded(start), oninput: countChanges, onchange: countChanges },
    zone,
    chosen.element,
    errors.element,
    h("div.samples", h("span.muted", "No recording at hand? Try one:"), Object.entries(SAMPLES).map(sampleButton)),
    more,
  );
  more.addEventListener("toggle", () => more.open && !options && drawOptions().catch(errors.report));
  // A browser cannot point at a bad value that is folded away.
  form.addEventListener("invalid", () => (more.open = true), { capture: true });
  return {
    element: form,
    takeDrops: (signal) => acceptDrops(zone, (finding) => take(finding).catch(errors.report), signal),
    isInUse: () => more.open || chosen.count() > 0,
  };
}
