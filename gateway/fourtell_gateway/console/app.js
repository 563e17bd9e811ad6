// The header, and which page is shown.

import { Badge, Spinner } from "./components/basics.js";
import { KeyRefused, SignIn } from "./components/sign-in.js";
import { session, signIn, signOut } from "./lib/api.js";
import { useEvent, useRedraw } from "./lib/hooks.js";
import { currentRoute } from "./lib/route.js";
import { html, render } from "./lib/view.js";
import { Decisions } from "./pages/decisions.js";
import { Markets } from "./pages/markets.js";
import { Models } from "./pages/models.js";
import { Policy } from "./pages/policy.js";
import { Review } from "./pages/review.js";
import { TryIt } from "./pages/try.js";

const PAGES = {
  try: { title: "Try it", Page: TryIt },
  review: { title: "Review", Page: Review },
  decisions: { title: "Decisions", Page: Decisions },
  policy: { title: "Policy", Page: Policy },
  markets: { title: "Markets", Page: Markets },
  models: { title: "Models", Page: Models },
};
const root = document.documentElement;

function switchTheme() {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
  dispatchEvent(new Event("themechange"));
}

const Header = ({ account, page }) => html`
  <header>
    <span class="brand"><img src="icon.svg" alt="" width="22" height="22" />Fourtell</span>
    <nav aria-label="Pages">
      ${account && Object.entries(PAGES).map(([name, { title }]) =>
        html`<a href="#/${name}" aria-current=${name === page ? "page" : undefined}>${title}</a>`)}
    </nav>
    <span class="account">
      ${account?.namespace === "demo" && html`<${Badge} tone="warn">Sample data<//>`}
      ${account && html`<span class="faint who">${account.name} in ${account.namespace}</span>`}
      <a href="../docs" target="_blank">API</a>
      <button class="small" onClick=${switchTheme} aria-label="Switch between light and dark">Theme</button>
      ${account && html`<button class="small" onClick=${signOut}>Sign out</button>`}
    </span>
  </header>`;

function Console({ earlierError }) {
  const redraw = useRedraw();
  useEvent(window, "hashchange", redraw);
  useEvent(session, "change", redraw);
  const [{ account, refused }, route] = [session, currentRoute()];
  const page = Object.hasOwn(PAGES, route.page) ? route.page : "try";
  const { title, Page } = PAGES[page];
  document.title = `${account ? title : "Sign in"} · Fourtell`;
  return html`
    <${Header} account=${account} page=${page} />
    <main>
      ${account ? html`<${Page} key=${account.namespace} ...${route} />` : html`<${SignIn} earlierError=${earlierError} />`}
    </main>
    ${account && refused && html`<${KeyRefused} />`}`;
}

root.dataset.theme = localStorage.getItem("theme") ?? "";
render(html`<main><${Spinner} /></main>`, document.body);
const keptKey = sessionStorage.getItem("key");
const earlierError = keptKey && (await signIn(keptKey).catch((error) => error));
render(html`<${Console} earlierError=${earlierError} />`, document.body);
