// A folder's unmingle.toml, which sets options for the recordings in and below it.

import { Problem } from "../api.js";

export const SETTINGS_FILE = "unmingle.toml";

const QUOTED = /"(?:[^"\\\n]|\\.)*"|'[^'\n]*'/.source;
const COMMENT = new RegExp(`(${QUOTED})|#.*`, "g");
const SETTING = new RegExp(`^[ \\t]*([\\w-]+)[ \\t]*=[ \\t]*(${QUOTED}|\\[[^=]*\\]|[\\w.+-]+)[ \\t]*$`, "gm");

/** Options as text. The service reads a list as TOML writes it. */
export async function readSettings({ file, path }) {
  const text = (await file.text()).replace(COMMENT, "$1");
  const unread = text.replace(SETTING, "").trim();
  if (unread) {
    throw new Problem(
      "invalid_option",
      `${path} may hold only lines like device = "uma-8", not ${unread.slice(0, 60)}`,
    );
  }
  const unquoted = (value) => value.replace(/^(["'])(.*)\1$/, "$2");
  return Object.fromEntries([...text.matchAll(SETTING)].map(([, name, value]) => [name, unquoted(value)]));
}
