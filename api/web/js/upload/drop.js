// Files dropped anywhere on the page.

/** Marks `zone` while files hover, and hands them to `onFiles` as a promise of [{file, folder}]. */
export function acceptDrops(zone, onFiles, signal) {
  function listen(type, handle) {
    function listener(event) {
      if (!event.dataTransfer.types.includes("Files") || event.target.matches?.("input[type=file]")) return;
      event.preventDefault();
      zone.classList.toggle("hovered", type === "dragover");
      if (!document.querySelector("dialog")) handle?.(event.dataTransfer);
    }
    addEventListener(type, listener, { signal });
  }
  listen("dragover");
  listen("dragleave");
  listen("drop", ({ items }) => onFiles(flattened([...items].filter((item) => item.kind === "file").map(filesOf))));
}

const flattened = async (lists) => (await Promise.all(lists)).flat();

function filesOf(item) {
  const entry = item.webkitGetAsEntry();
  return entry?.isDirectory ? filesBelow(entry, "") : [{ file: item.getAsFile(), folder: "" }];
}

async function filesBelow(entry, folder) {
  if (entry.isFile) return [{ file: await new Promise((...ends) => entry.file(...ends)), folder }];
  const [reader, entries] = [entry.createReader(), []];
  for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length;) entries.push(...batch);
  const shown = entries.filter((one) => !one.name.startsWith("."));
  return flattened(shown.map((one) => filesBelow(one, `${folder}${entry.name}/`)));
}
