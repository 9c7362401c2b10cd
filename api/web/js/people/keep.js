// Keeping a talker's voice, so that later recordings name them.

import { keepTalker } from "../api.js";
import { openDialog } from "../dialog.js";
import { fill, h, icon, iconButton } from "../dom.js";
import { watch } from "../result/session.js";
import { PEOPLE } from "../routes.js";
import { nameField } from "./name.js";

export function keepVoiceButton(lane) {
  const { run } = lane;
  const element = h("span.keep");
  const button = iconButton("person", "Keep this voice", () => run.saveNames().then(ask));
  watch(run, () => (button.ariaLabel = `Keep the voice of ${lane.name}`));

  function ask() {
    const name = nameField(lane.talker.name);
    async function keep() {
      await keepTalker(name.value(), run.job.id, lane.id);
      const label = `The voice of ${name.value()} is kept`;
      fill(element, h("a.button.quiet.square.kept", { href: PEOPLE, "aria-label": label, title: label }, icon("kept")));
      run.typeName(lane, name.value());
      await run.saveNames();
    }
    openDialog({
      title: "Keep this voice",
      body: [
        h(
          "p.muted",
          "Later recordings will name this person by themselves. A voiceprint is biometric data, so ask them first. You can delete it under People.",
        ),
        name.element,
      ],
      confirm: "Keep voice",
      action: keep,
    });
  }
  return fill(element, button);
}
