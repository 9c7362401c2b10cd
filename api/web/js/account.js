// Who is signed in.

import { Problem, request, session } from "./api.js";

/** The account as last seen, also after its session has ended. */
export let account = null;

/** Fires "replaced" on `session` if someone else has signed in since, in this tab or another. */
export async function refreshAccount() {
  const latest = await request("v1/account");
  // A revoked key's name can be given out again, but not its secret.
  if (account && (latest.name !== account.name || latest.webhook_secret !== account.webhook_secret)) {
    session.dispatchEvent(new Event("replaced"));
    throw new Problem("account_replaced", "another key has been signed in with");
  }
  return (account = latest);
}
