// Elements are built from nodes and never from markup, so that users' text stays text.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.entries(value).forEach((entry) => element.style.setProperty(...entry));
    else if (value !== false && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...nodes(children));
  return element;
}

const nodes = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
export const show = (element, ...children) => element.replaceChildren(...nodes(children));

export const percent = (share) =>
  (share === undefined ? "none" : share > 0 && share < 0.001 ? "<0.1%" : `${(share * 100).toFixed(1)}%`);
export const signed = (number) => (number > 0 ? "+" : "") + number.toFixed(2);
export const when = (time) => `${time.slice(0, 16).replace("T", " ")} UTC`;
export const capitalised = (word) => word[0].toUpperCase() + word.slice(1);
export const enumWords = (value) => capitalised(value.split("_").slice(1).join(" ").toLowerCase());

export const card = (title, ...children) => h("section", { class: "card" }, title && h("h2", {}, title), children);
export const faint = (...children) => h("p", { class: "faint" }, children);
export const badge = (text, tone) => h("span", { class: `badge ${tone}` }, text);
export const problem = (error) => h("p", { role: "alert" }, error.message);
export const heading = (title, lead) => [h("h1", {}, title), h("p", { class: "lead" }, lead)];

export const tabs = (page, names, current) =>
  h("div", { class: "tabs" }, names.map((name) =>
    h("a", { href: `#/${page}/${name}`, "aria-current": name === current && "page" }, capitalised(name))));

export const table = (columns, rows) =>
  h("div", { class: "scroll", tabindex: 0 },
    h("table", {},
      h("thead", {}, h("tr", {}, columns.map((name) => h("th", { scope: "col" }, name)))),
      h("tbody", {}, rows.map((row) => h("tr", {}, row.map((cell) => h("td", {}, cell)))))));

export const facts = (pairs) =>
  h("dl", {}, pairs.filter(([, value]) => value !== undefined && value !== "").map(([name, value]) =>
    [h("dt", {}, name), h("dd", {}, value instanceof Node ? value : typeof value === "object" ? JSON.stringify(value) : String(value))]));

// Each row is a label, a size, the text beside its bar, and a tone.
export function bars(rows, largest = Math.max(...rows.map(([, size]) => Math.abs(size)))) {
  return h("div", { class: "bars" }, rows.map(([label, size, text, tone = "plain"]) => [
    h("span", {}, label),
    h("div", {}, h("div", { class: `bar ${tone}`, style: { width: `${Math.min(1, Math.abs(size) / largest) * 100}%` } })),
    h("span", { class: "faint" }, text),
  ]));
}

// Fills `place` with what `load` gives, or with its error. Only the latest load of a place is shown.
export async function loadInto(place, load) {
  const turn = (place.turn = Symbol());
  place.setAttribute("aria-busy", "true");
  const content = await load().catch(problem);
  if (place.turn !== turn) return;
  show(place, content);
  place.removeAttribute("aria-busy");
}

export const form = (attributes, submit, ...children) =>
  h("form", { ...attributes, onsubmit(event) {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  } }, children);
