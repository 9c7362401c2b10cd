import { account } from "../account.js";
import { Problem, signIn } from "../api.js";
import { fill, h } from "../dom.js";
import { errorSlot, warningNotice } from "../notices.js";

export function signInView({ root }, onSignedIn) {
  const errors = errorSlot();
  // Without a name, no form submission could ever put the key into an address.
  const input = h("input", { type: "password", required: true, autocomplete: "current-password" });

  async function submit() {
    const key = input.value.trim();
    const unknown = new Problem("unknown_key", "this key is unknown or revoked");
    if (!/^[ -~]+$/.test(key)) throw unknown; // No header could carry it.
    await signIn(key).catch((error) => Promise.reject(error.code === "unauthorized" ? unknown : error));
    onSignedIn();
  }

  fill(
    root,
    h(
      "form.card.sign-in",
      { onsubmit: errors.guarded(submit) },
      h("h1", "Sign in"),
      account && warningNotice({ code: "signed_out", message: whySignedOut() }),
      h(
        "p.muted",
        "This service needs a key. Whoever runs it can make you one with ",
        h("code", "unmingle keys create"),
        ".",
      ),
      h("label.field", h("span", "API key"), input),
      errors.element,
      h("button.primary", "Sign in"),
    ),
  );
  input.focus();
}

const whySignedOut = () =>
  account.keys_required
    ? `the key “${account.name}” was revoked or replaced, or its session has ended`
    : "this service needed no key until one was made just now";
