// The page and its state live in the URL's fragment, as in #/markets?ticker=ACME, so that any view can be linked to.

export function currentRoute() {
  const [path, query] = location.hash.slice(2).split("?");
  const [page, tab = ""] = path.split("/");
  return { page, tab, query: Object.fromEntries(new URLSearchParams(query)) };
}

export function href(path, query = {}) {
  const written = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return `#/${path}${written && "?"}${written}`;
}

export function go(path, query) {
  location.hash = href(path, query);
}

// Changes part of the current query. It reads the URL, which a page's own copy may lag behind by a moment.
export function amend(path, changes, defaults = {}) {
  go(path, { ...defaults, ...currentRoute().query, ...changes });
}

export const decisionHref = (signal, id) => href("decisions", { signal, id });
