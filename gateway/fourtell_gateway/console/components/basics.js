// Small components that every page uses.

import { capitalised } from "../lib/format.js";
import { html } from "../lib/view.js";

export const Heading = ({ title, children }) => html`<h1>${title}</h1><p class="lead">${children}</p>`;

export const Card = ({ title, aside, children }) => html`
  <section class="card" aria-label=${title}>
    ${title && html`<div class="card-head"><h2>${title}</h2>${aside}</div>`}
    ${children}
  </section>`;

export const Note = ({ children }) => html`<p class="faint">${children}</p>`;
export const Notes = ({ texts }) => texts.map((text) => html`<${Note}>${text}<//>`);
export const Badge = ({ tone = "plain", children }) => html`<span class="badge ${tone}">${children}</span>`;
export const Callout = ({ tone = "warn", children }) => html`<div class="callout ${tone}" role="status">${children}</div>`;
export const Warnings = ({ texts = [] }) => texts.map((text) => html`<${Callout}>${capitalised(text)}.<//>`);

// The services put names between backticks.
const withCode = (text) => text.split("`").map((part, position) => (position % 2 ? html`<code>${part}</code>` : part));

export const Problem = ({ error }) => error && html`<div class="callout bad" role="alert">${withCode(capitalised(error.message))}</div>`;
export const Spinner = ({ children = "Loading…" }) => html`<p class="faint spinner" aria-busy="true">${children}</p>`;

// Shows the state of a `useLoad`. Its child is a function of the data.
export function Loaded({ from: { data, error, reload }, children }) {
  if (error) return html`<${Problem} error=${error} /><button class="small" onClick=${reload}>Try again</button>`;
  return data === undefined ? html`<${Spinner} />` : children(data);
}

// The buttons of a `usePages`.
export const Pager = ({ pages: { number, previous, next } }) => (previous || next) && html`
  <div class="row pager">
    <button class="small" disabled=${!previous} onClick=${previous}>Previous page</button>
    <span class="faint">Page ${number}</span>
    <button class="small" disabled=${!next} onClick=${next}>Next page</button>
  </div>`;

// `tabs` maps each tab's name to its title.
export const Tabs = ({ page, tabs, current }) => html`
  <div class="tabs">
    ${Object.entries(tabs).map(([name, title]) =>
      html`<a href="#/${page}/${name}" aria-current=${name === current ? "page" : undefined}>${title}</a>`)}
  </div>`;

// A column is a title, a function from a row to its cell, and optionally a class such as "number" or "wide".
export const Table = ({ rows, columns }) => html`
  <div class="scroll" tabindex="0">
    <table>
      <thead><tr>${columns.map(([title, , kind]) => html`<th scope="col" class=${kind}>${title}</th>`)}</tr></thead>
      <tbody>
        ${rows.map((row) => html`<tr>${columns.map(([, cell, kind]) => html`<td class=${kind}>${cell(row)}</td>`)}</tr>`)}
      </tbody>
    </table>
  </div>`;

// Pairs of a name and a value. One without a value is left out.
export const Facts = ({ pairs }) => html`
  <dl>${pairs.filter(([, value]) => value || value === 0).map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;

// Each row has a `label`, a `size` of which `full` fills the bar, a `text` and a `tone`.
export const Bars = ({ rows, full }) => html`
  <div class="bars">
    ${rows.map(({ label, size, text, tone = "plain" }) => html`
      <span>${label}</span>
      <div><div class="bar ${tone}" style=${{ width: `${Math.min(1, Math.abs(size) / full) * 100}%` }} /></div>
      <span class="faint number">${text}</span>`)}
  </div>`;
