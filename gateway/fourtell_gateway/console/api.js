// The key is kept for this tab alone and sent as a header. There is no cookie for another site to ride on.

export const DOMAINS = ["card", "ponzi", "sentiment", "sarcasm"];
export const session = { account: null };

export async function call(route, body = {}, key = sessionStorage.getItem("key")) {
  const options = { method: "POST", headers: { authorization: `Bearer ${key}` }, body: JSON.stringify(body) };
  const reply = await fetch(`../v1/${route}`, options).catch(() => {
    throw new Error("The gateway cannot be reached.");
  });
  const answer = await reply.json().catch(() => ({ detail: `The gateway answered ${reply.status}.` }));
  if (reply.status === 401 && session.account) signOut();
  if (!reply.ok) throw Object.assign(new Error(answer.detail), { reason: answer.reason });
  return answer;
}

export async function signIn(key) {
  if (!/^[!-~]+$/.test(key)) throw new Error("A key has no spaces or accents.");
  // Any service can tell, and some may be down.
  session.account = await Promise.any(DOMAINS.map((domain) => call(`${domain}/get-key`, {}, key))).catch(({ errors }) => {
    throw errors.find((error) => error.reason === "UNAUTHENTICATED") ?? errors[0];
  });
  sessionStorage.setItem("key", key);
}

export function signOut() {
  sessionStorage.removeItem("key");
  session.account = null;
  dispatchEvent(new Event("hashchange"));
}

export const isAdmin = () => session.account.scopes.includes("admin");
