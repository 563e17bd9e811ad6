// The policy that is being edited. It outlasts a visit to another page, and the browser asks before it is lost.

import { session } from "../../lib/api.js";
import { useRedraw } from "../../lib/hooks.js";

// By namespace.
const drafts = new Map();

addEventListener("beforeunload", (event) => drafts.size > 0 && event.preventDefault());
session.addEventListener("change", () => session.account || drafts.clear());

// `null` discards the draft.
export function keepDraft(policy) {
  if (policy) drafts.set(session.account.namespace, policy);
  else drafts.delete(session.account.namespace);
}

// The draft, which is undefined while nothing has been changed, and a function that replaces it.
export function useDraft() {
  const redraw = useRedraw();
  return [drafts.get(session.account.namespace), (policy) => {
    keepDraft(policy);
    redraw();
  }];
}
