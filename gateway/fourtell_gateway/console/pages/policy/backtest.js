// What a draft would have done to the latest payments, beside the policy in force.

import { Result } from "../../components/answer.js";
import { Callout, Note, Table, Warnings } from "../../components/basics.js";
import { count, money, when } from "../../lib/format.js";
import { decisionHref } from "../../lib/route.js";
import { html } from "../../lib/view.js";

const Action = ({ action }) => (action ? html`<${Result} value=${action} />` : "No action");

const Tally = ({ payments, frauds, good }) => html`
  ${count(payments)}${frauds + good > 0 && html`<div class="faint">${count(frauds)} fraud, ${count(good)} good</div>`}`;

const ACTION_COLUMNS = [
  ["Action", ({ action }) => html`<${Action} action=${action} />`],
  ["In force", (row) => html`<${Tally} ...${row.in_force} />`, "number"],
  ["Draft", (row) => html`<${Tally} ...${row.draft} />`, "number"],
];
const RULE_COLUMNS = [
  ["Rule", ({ name }) => name, "wide"],
  ["Hits", ({ hits }) => html`<${Tally} ...${hits} />`, "number"],
];
const CHANGE_COLUMNS = [
  ["Payment", (each) => html`<a href=${decisionHref("card", each.decision_id)}>${money(each)} at ${each.merchant}</a>`, "wide"],
  ["In force", (each) => html`<${Action} action=${each.in_force} />`],
  ["Draft", (each) => html`<${Action} action=${each.draft} />`],
];

// `ownRules` is how many of the rules are the draft's own. A built-in one is shown only if it held.
export function Backtest({ report, ownRules }) {
  const { payments, start_time, changed, actions, rules, changes, warnings } = report;
  if (payments === 0) return html`<${Callout}>There is no stored payment to try it on.<//>`;
  const shownRules = rules.filter(({ hits }, position) => position < ownRules || hits.payments > 0);
  return html`
    <h3>Backtest</h3>
    <p>The draft would change the action on ${count(changed)} of the latest ${count(payments, "payment")}.</p>
    <${Warnings} texts=${warnings} />
    <${Table} rows=${actions} columns=${ACTION_COLUMNS} />
    ${shownRules.length > 0 && html`<${Table} rows=${shownRules} columns=${RULE_COLUMNS} />`}
    ${changed > 0 && html`<details><summary>The latest that would change</summary><${Table} rows=${changes} columns=${CHANGE_COLUMNS} /></details>`}
    <${Note}>
      These payments were scored from ${when(start_time)} on. Each has the features of its moment, and is scored by the
      active model with today's lists. Only those with a label count as fraud or good.
    <//>`;
}
