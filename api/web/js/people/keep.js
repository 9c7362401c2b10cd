// Keeping a talker's voice, so that later recordings name them.

import { keepTalker } from "../api.js";
import { openDialog } from "../dialog.js";
import { fill, h, icon, iconButton } from "../dom.js";
import { warningNotice } from "../notices.js";
import { watch } from "../result/session.js";
import { PEOPLE } from "../routes.js";
import { percent } from "../words.js";
import { nameField } from "./name.js";

const ABOUT =
  "Later recordings will name this person by themselves. A voiceprint is biometric data, so ask them first. " +
  "You can delete it under People.";

function warn({ name, warnings }) {
  openDialog({
    title: `The voice of ${name} is kept`,
    body: warnings.map(warningNotice),
    confirm: "Show people",
    action: async () => location.assign(PEOPLE),
  });
}

/** A button that keeps the voice or, for one that is known, how sure their name is. */
export function voiceButton(lane, canKeep) {
  const { run } = lane;
  const element = h("span.keep");
  const button = iconButton("person", "Keep this voice", () => run.saveNames().then(ask));
  const link = (label, content) =>
    h("a.button.quiet.square.kept", { href: PEOPLE, "aria-label": label, title: label }, content);
  let keptAs = null;

  function update() {
    const confidence = lane.talker.name_confidence;
    button.ariaLabel = `Keep the voice of ${lane.name}`;
    if (confidence) fill(element, link(`Named by their voice, ${percent(confidence)} sure`, percent(confidence)));
    else if (keptAs) fill(element, link(`The voice of ${keptAs} is kept`, icon("kept")));
    else if (!element.contains(button)) fill(element, canKeep && button);
  }

  function ask() {
    const name = nameField(lane.talker.name);
    async function keep() {
      const person = await keepTalker(name.value(), run.job.id, lane.id);
      keptAs = person.name;
      run.typeName(lane, keptAs);
      await run.saveNames();
      if (person.warnings.length) warn(person);
    }
    openDialog({
      title: "Keep this voice",
      body: [h("p.muted", ABOUT), name.element],
      confirm: "Keep voice",
      action: keep,
    });
  }
  watch(run, update);
  return element;
}
