// Who said what. It follows the playhead, a click on a line plays it, and a search narrows it down.

import { fileOf, fileUrl, request } from "../api.js";
import { fill, h, setText } from "../dom.js";
import { errorSlot } from "../notices.js";
import { persistently } from "../polling.js";
import { clock, counted } from "../words.js";
import { watch } from "./session.js";

export function transcriptCard(run, session) {
  const { job } = run;
  if (!job.result.transcript) return null;
  const { signal } = session;
  const [errors, element] = [errorSlot(), h("section.card.titled.transcript", { "aria-label": "Transcript" })];
  const title = h("h2", "Transcript");
  persistently(() => request(fileUrl(fileOf(job, job.result.transcript)), { signal }), signal, errors.show)
    .then(({ lines }) =>
      fill(
        element,
        lines.length ? searchable(title, lines, run, session) : [title, h("p.muted", "No words were heard.")],
      ),
    )
    .catch(errors.report);
  return fill(element, title, errors.element);
}

function searchable(title, lines, run, session) {
  const rows = lines.map((line) => row(line, run, session));
  const list = h(
    "ol.lines",
    rows.map(({ element }) => element),
  );
  const search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search the transcript" });
  const count = h("small", { role: "status" });
  function narrow() {
    const sought = folded(search.value.trim());
    const found = rows.filter((one) => one.show(sought));
    setText(count, sought && counted(found.length, "line"));
  }
  search.addEventListener("input", narrow);
  watch(run, narrow);

  // Like the timeline, it turns the page as the playhead leaves it, but stays where a reader has scrolled to.
  const shows = ({ element: { offsetTop, offsetHeight } }) =>
    offsetTop >= list.scrollTop && offsetTop + offsetHeight <= list.scrollTop + list.clientHeight;
  let last = 0;
  session.onPlayhead((seconds) => {
    for (const one of rows) one.follow(seconds);
    const latest = Math.max(
      rows.findLastIndex(({ line }) => line.start <= seconds),
      0,
    );
    if (latest === last) return;
    const isFollowing = latest !== last + 1 || shows(rows[last]);
    if (isFollowing && !search.value && !shows(rows[latest]))
      list.scrollTop = rows[latest].element.offsetTop - list.clientHeight / 3;
    last = latest;
  });
  return [h("header", title, h("div.field", count, search)), list];
}

/** Without case and accents, and as long as `text`, so that a place in one is the same place in the other. */
const folded = (text) =>
  text.replace(/\p{L}/gu, (letter) => {
    const plain = letter.toLowerCase().normalize("NFD").replace(/\p{M}/gu, "");
    return plain.length === letter.length ? plain : letter;
  });

function row(line, run, { player, mixer }) {
  const lane = run.talkers.find(({ id }) => id === line.talker);
  const [name, words, text] = [h("strong"), h("span"), folded(line.text)];
  function play() {
    // Whoever said it must be heard.
    if (mixer.run && !mixer.heard.includes(lane ?? run.residual)) mixer.toggleSolo(lane ?? run.residual);
    player.play(line.start);
  }
  const button = h(
    "button",
    { onclick: () => getSelection().isCollapsed && play() },
    h("time", clock(line.start, player.duration)),
    name,
    words,
  );
  const element = h(lane ? "li.tinted" : "li", { "--hue": lane?.hue }, button);

  /** Whether the line, or its talker's name, holds `sought`. */
  function show(sought) {
    setText(name, lane?.name ?? "Stray speech");
    const at = sought ? text.indexOf(sought) : -1;
    const end = at + sought.length;
    fill(
      words,
      at < 0 ? line.text : [line.text.slice(0, at), h("mark", line.text.slice(at, end)), line.text.slice(end)],
    );
    element.hidden = at < 0 && !folded(name.textContent).includes(sought);
    return !element.hidden;
  }
  let wasNow = false;
  function follow(seconds) {
    const isNow = line.start <= seconds && seconds < line.end;
    if (isNow !== wasNow) button.ariaCurrent = element.classList.toggle("now", (wasNow = isNow));
  }
  return { line, element, show, follow };
}
