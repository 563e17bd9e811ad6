// Sign-in, the header, and which page is shown.

import { session, signIn, signOut } from "./api.js";
import { badge, faint, form, h, loadInto, problem, show } from "./dom.js";
import decision from "./pages/decision.js";
import markets from "./pages/markets.js";
import models from "./pages/models.js";
import review from "./pages/review.js";
import tryIt from "./pages/try.js";

const PAGES = {
  try: ["Try it", tryIt],
  review: ["Review", review],
  decision: ["Decision", decision],
  markets: ["Markets", markets],
  models: ["Models", models],
};
const [main, nav, account] = ["main", "nav", "#account"].map((selector) => document.querySelector(selector));
const root = document.documentElement;

function switchTheme() {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (root.dataset.theme = isDark ? "light" : "dark"));
}

function signInForm() {
  const message = h("div");
  return form({ class: "card narrow" }, ({ key }) => signIn(key.trim()).then(render, (error) => show(message, problem(error))),
    h("h1", {}, "Sign in"),
    h("p", { class: "lead" }, "Use an API key. It stays in this tab."),
    h("label", {}, "Key", h("input", { name: "key", type: "password", required: "", autocomplete: "off" })),
    h("button", { class: "primary" }, "Sign in"),
    message,
    faint(h("code", {}, "fourtell up"), " keeps its key in ", h("code", {}, "~/.fourtell/api.key"), "."));
}

async function render() {
  const [, asked, argument = ""] = location.hash.split("/");
  const name = Object.hasOwn(PAGES, asked) ? asked : "try";
  const who = session.account;
  document.title = `${who ? PAGES[name][0] : "Sign in"} · Fourtell`;
  show(nav, who && Object.entries(PAGES).map(([page, [title]]) =>
    h("a", { href: `#/${page}`, "aria-current": page === name && "page" }, title)));
  show(account,
    who?.namespace === "demo" && badge("Sample data", "warn"),
    who && h("span", { class: "faint" }, `${who.name} in ${who.namespace}`),
    h("button", { class: "small", onclick: switchTheme, "aria-label": "Switch between light and dark" }, "Theme"),
    who && h("button", { class: "small", onclick: signOut }, "Sign out"));
  await loadInto(main, async () => (who ? PAGES[name][1](decodeURIComponent(argument)) : signInForm()));
  (main.querySelector("input[type=password], [data-focus]") ?? main).focus({ preventScroll: true });
}

root.dataset.theme = localStorage.getItem("theme") ?? "";
addEventListener("hashchange", render);
await signIn(sessionStorage.getItem("key") ?? "").catch(() => {});
render();
