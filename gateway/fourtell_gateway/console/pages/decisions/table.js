import { Result } from "../../components/answer.js";
import { Table } from "../../components/basics.js";
import { LabelBadge } from "../../components/labels.js";
import { percent, signed, whenExactly } from "../../lib/format.js";
import { decisionHref } from "../../lib/route.js";
import { SIGNALS } from "../../lib/signals.js";
import { html } from "../../lib/view.js";

function scoreOf({ stored }) {
  if (stored.not_assessed) return "Not assessed";
  return stored.score === undefined
    ? percent(stored.fraud_probability ?? stored.ponzi_probability ?? stored.sarcasm_probability)
    : signed(stored.score);
}

const StandingLabel = ({ signal, label }) =>
  label && html`<${LabelBadge} signal=${signal} label=${label.label} /> <span class="faint">${label.author}</span>`;

// A page of one signal's decisions, each of which links to its own page.
export function DecisionTable({ signal, decisions }) {
  const columns = [
    ["Input", (each) => html`<a href=${decisionHref(signal, each.decision_id)}>${SIGNALS[signal].title(each)}</a>`, "wide"],
    ["Result", ({ result }) => html`<${Result} value=${result} />`],
    ["Score", scoreOf, "number"],
    ["Label", ({ labels }) => html`<${StandingLabel} signal=${signal} label=${labels.at(-1)} />`],
    ["Made", ({ decision_time }) => whenExactly(decision_time)],
  ];
  return html`<div class="tall"><${Table} rows=${decisions} columns=${columns} /></div>`;
}
