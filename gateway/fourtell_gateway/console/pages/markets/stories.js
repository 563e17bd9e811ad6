// The stories behind one reading.

import { Card, Loaded, Note, Pager, Table } from "../../components/basics.js";
import { call } from "../../lib/api.js";
import { count, signed, when } from "../../lib/format.js";
import { usePages } from "../../lib/hooks.js";
import { decisionHref } from "../../lib/route.js";
import { html } from "../../lib/view.js";

// A story's address is a feed's text, so only a web address becomes a link.
const Source = ({ source, url }) =>
  (/^https?:\/\//i.test(url) ? html`<a href=${url} target="_blank" rel="noreferrer">${source || "Source"}</a>` : source);

const COLUMNS = [
  ["Story", ({ title, decision_id }) => html`<a href=${decisionHref("sentiment", decision_id)}>${title}</a>`, "wide"],
  ["Score", ({ score }) => signed(score), "number"],
  ["Relevance", ({ relevance }) => relevance.toFixed(2), "number"],
  ["Copies", ({ copies }) => copies, "number"],
  ["Source", (story) => html`<${Source} ...${story} />`],
  ["Published", ({ time }) => when(time)],
];

// `series` holds the ticker and the other fields that chose the readings.
export function Stories({ series, readings, selected, onSelect }) {
  const asked = { ...series, start_time: selected.start_time, end_time: selected.end_time, page_size: 50 };
  const pages = usePages((page_token) => call("sentiment/list-stories", { ...asked, page_token }), [asked]);
  const step = (text, reading) => html`<button class="small" disabled=${!reading} onClick=${() => onSelect(reading)}>${text}</button>`;
  const position = readings.indexOf(selected);
  return html`
    <${Card} title="Stories" aside=${html`<span class="row">${step("Earlier", readings[position - 1])}${step("Later", readings[position + 1])}</span>`}>
      <${Note}>
        From ${when(selected.start_time)} to ${when(selected.end_time)}, the mean score is ${signed(selected.mean_score)} with
        a spread of ${selected.spread.toFixed(2)}, over ${count(selected.volume)} ${selected.volume === 1 ? "story" : "stories"}.
        ${!selected.closed && " This reading is still open."}
      <//>
      <${Loaded} from=${pages}>${({ stories }) => html`<${Table} rows=${stories} columns=${COLUMNS} />`}<//>
      <${Pager} pages=${pages} />
    <//>`;
}
