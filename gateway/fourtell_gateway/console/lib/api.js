// Calls to the gateway, and the key that they are sent with. The key is kept for this tab alone and sent as a header,
// so there is no cookie that another site could act with.

import { SIGNAL_NAMES } from "./signals.js";

// It sends "change" when any field changes. `refused` is set once the key stops working, and `unsaved` then
// describes the changes that were lost.
export const session = Object.assign(new EventTarget(), { account: null, refused: false, unsaved: [] });

function updateSession(fields) {
  Object.assign(session, fields).dispatchEvent(new Event("change"));
}

async function post(route, body, key) {
  const options = { method: "POST", headers: { authorization: `Bearer ${key}` }, body: JSON.stringify(body) };
  const reply = await fetch(`../v1/${route}`, options).catch(() => {
    throw new Error("The gateway cannot be reached.");
  });
  const answer = await reply.json().catch(() => {
    throw new Error(`Something other than the gateway answered, with the status ${reply.status}.`);
  });
  if (!reply.ok) throw Object.assign(new Error(answer.detail), { reason: answer.reason });
  return answer;
}

export async function call(route, body = {}) {
  const key = sessionStorage.getItem("key");
  try {
    return await post(route, body, key);
  } catch (error) {
    if (error.reason === "UNAUTHENTICATED" && key === sessionStorage.getItem("key")) updateSession({ refused: true });
    throw error;
  }
}

// A call that changes something. `what` names the change, for the message if it fails.
export async function save(what, route, body) {
  try {
    const answer = await call(route, body);
    const refusal = answer.results?.find(({ error }) => error)?.error;
    if (refusal) throw Object.assign(new Error(refusal.message), { reason: refusal.reason });
    return answer;
  } catch (error) {
    if (error.reason === "UNAUTHENTICATED") updateSession({ unsaved: [...session.unsaved, what] });
    // Without a refusal, the change may have been made and only the reply lost.
    const isUnknown = [undefined, "UNAVAILABLE", "DEADLINE_EXCEEDED"].includes(error.reason);
    const outcome = isUnknown ? "Perhaps not saved" : "Not saved";
    throw Object.assign(new Error(`${outcome}: ${what}. ${error.message}`), { reason: error.reason });
  }
}

export async function signIn(key) {
  if (!/^[!-~]+$/.test(key)) throw new Error("A key has no spaces or accents.");
  // Any service can tell whose key it is, and some may be down.
  const account = await Promise.any(SIGNAL_NAMES.map((name) => post(`${name}/get-key`, {}, key))).catch(({ errors }) => {
    throw errors.find((error) => error.reason === "UNAUTHENTICATED") ?? errors[0];
  });
  sessionStorage.setItem("key", key);
  updateSession({ account, refused: false, unsaved: [] });
}

export function signOut() {
  sessionStorage.clear();
  updateSession({ account: null, refused: false, unsaved: [] });
}

export const may = (scope) => session.account.scopes.some((held) => held === scope || held === "admin");
