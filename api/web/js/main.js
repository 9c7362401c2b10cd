// Shows the view that the address names. A view is a function of {root, signal, errors}; its signal ends it.

import { account, refreshAccount } from "./account.js";
import { Problem, session, signOut } from "./api.js";
import { fill, h } from "./dom.js";
import { errorSlot } from "./notices.js";
import { persistently } from "./polling.js";
import { COMPARE_PATTERN, HOME, HOME_PATTERN, JOB_PATTERN, PEOPLE_PATTERN } from "./routes.js";
import { summarizeUploads } from "./upload/summary.js";
import { compareView } from "./views/compare.js";
import { homeView } from "./views/home.js";
import { jobView } from "./views/job.js";
import { peopleView } from "./views/people.js";
import { signInView } from "./views/sign-in.js";

const VIEWS = [
  [HOME_PATTERN, homeView],
  [JOB_PATTERN, jobView],
  [COMPARE_PATTERN, compareView],
  [PEOPLE_PATTERN, peopleView],
];

const main = document.querySelector("main");
const [signedIn, signOutButton] = ["#signed-in", "#sign-out"].map((id) => document.querySelector(id));
let current = null;
let hasSession = false;

async function show(view) {
  const isFirst = !current;
  current?.controller.abort();
  const [controller, root, errors] = [new AbortController(), h("div.view"), errorSlot()];
  current = { view, controller, errors };
  document.title = "unmingle";
  fill(main, errors.element, root);
  scrollTo(0, 0);
  if (!isFirst) main.focus({ preventScroll: true });
  try {
    await view({ root, signal: controller.signal, errors });
  } catch (error) {
    errors.report(error);
    if (error.code === "not_found")
      fill(root, h("h1.unseen", "Not found"), h("p", h("a.button", { href: HOME }, "Go to your recordings")));
  }
}

async function addressedView(context) {
  if (!hasSession) await persistently(refreshAccount, context.signal, context.errors.show);
  hasSession = true;
  signedIn.hidden = signOutButton.hidden = !account.keys_required;
  fill(signedIn, h("span", "Signed in as "), h("strong", account.name));
  const [pattern, view] = VIEWS.find(([one]) => one.test(location.hash)) ?? [];
  if (!view) throw new Problem("not_found", "this link is incomplete or mistyped");
  await view(context, ...location.hash.match(pattern).slice(1));
}

const askForKey = (context) => signInView(context, () => show(addressedView));

session.addEventListener("unauthorized", () => {
  hasSession = false;
  signedIn.hidden = signOutButton.hidden = true;
  if (current.view !== askForKey) show(askForKey);
});
// The reload drops chosen files, searches and all else that belonged to the account.
session.addEventListener("replaced", () => {
  history.replaceState(null, "", HOME);
  location.reload();
});
signOutButton.addEventListener("click", () =>
  signOut().then(() => session.dispatchEvent(new Event("replaced")), current.errors.report),
);
// Another tab may have signed in with another key meanwhile. A lost connection is the views' to report.
addEventListener("focus", () => hasSession && refreshAccount().catch(() => {}));
summarizeUploads(document.querySelector("#uploading"));
history.scrollRestoration = "manual"; // A view is not there yet when the browser would scroll it.
addEventListener("hashchange", () => show(addressedView));
show(addressedView);
