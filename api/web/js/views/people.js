// The voices that are kept, and adding one from a sample.

import { deletePerson, keepSample, listPeople, renamePerson } from "../api.js";
import { openDialog } from "../dialog.js";
import { fill, h, icon, iconButton } from "../dom.js";
import { backLink } from "../jobs/header.js";
import { warningNotice } from "../notices.js";
import { loadSchema } from "../options/schema.js";
import { nameField } from "../people/name.js";
import { persistently } from "../polling.js";
import { HOME } from "../routes.js";
import { moment } from "../words.js";

const NOBODY = "No voice is kept yet. Add a sample, or press the person button beside a talker in any result.";

export async function peopleView({ root, signal, errors }) {
  const { available, reason } = (await persistently(loadSchema, signal, errors.show)).features.people;
  const list = h("ul.card.rows.people", { "aria-label": "People" });
  const notices = h("div.slot");
  async function refresh(added) {
    const { people } = await persistently(() => listPeople(signal), signal, errors.show);
    fill(notices, added?.warnings?.map(warningNotice));
    fill(list, people.length ? people.map((person) => row(person, refresh)) : available && h("li.muted", NOBODY));
  }
  await refresh();
  document.title = "People · unmingle";
  fill(
    root,
    h(
      "header.job-header",
      backLink(HOME, "Recordings"),
      h(
        "div",
        h("h1", "People"),
        h("p.muted", "New recordings name these voices by themselves. Only your key can use them."),
      ),
      h(
        "div.actions",
        available && h("button.primary", { onclick: () => openSample(refresh) }, icon("plus"), "Add a person"),
      ),
    ),
    !available && warningNotice({ code: "no_voice_model", message: reason }),
    notices,
    list,
  );
}

function row({ id, name, created_at: keptAt, usable }, refresh) {
  function rename() {
    const field = nameField(name);
    openDialog({
      title: "Rename",
      body: [h("p.muted", "Results that are finished keep the name they have."), field.element],
      confirm: "Rename",
      action: () => renamePerson(id, field.value()).then(refresh),
    });
  }
  const remove = () =>
    openDialog({
      title: "Delete this voice?",
      body: h("p", "The voiceprint of ", h("strong", name), " will be gone for good. Finished results keep the name."),
      confirm: "Delete",
      isDangerous: true,
      action: () => deletePerson(id).then(refresh),
    });
  const about = usable
    ? `Kept since ${moment(keptAt)}`
    : "Made by another voice model. Delete it, and keep the voice anew.";
  return h(
    "li",
    h(
      "div.row",
      h("div.row-text", h("strong", name), h("span.muted", about)),
      iconButton("correct", `Rename ${name}`, rename),
      iconButton("delete", `Delete ${name}`, remove),
    ),
  );
}

function openSample(refresh) {
  const [name, sample] = [nameField(), h("input", { type: "file", required: true })];
  sample.addEventListener("change", () => (name.input.value ||= sample.files[0]?.name.replace(/\.[^.]*$/, "") ?? ""));
  openDialog({
    title: "Add a person",
    body: [
      h(
        "p.muted",
        "Ten seconds of them speaking alone, in any audio file. Only the voiceprint is kept. ",
        "It is biometric data, so ask them first.",
      ),
      h("label.field", h("span", "Sample"), sample),
      name.element,
    ],
    confirm: "Keep voice",
    action: () => keepSample(name.value(), sample.files[0]).then(refresh),
  });
}
