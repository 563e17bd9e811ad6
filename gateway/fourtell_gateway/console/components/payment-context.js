// What links a payment to others: its card, customer, device, IP address and e-mail address.

import { may, save } from "../lib/api.js";
import { count, money, when } from "../lib/format.js";
import { useAction, useLoad } from "../lib/hooks.js";
import { loadLists } from "../lib/lists.js";
import { decisionHref, href } from "../lib/route.js";
import { SIGNALS } from "../lib/signals.js";
import { html, useState } from "../lib/view.js";
import { Result } from "./answer.js";
import { Callout, Card, Loaded, Note, Problem, Table } from "./basics.js";
import { LabelBadge } from "./labels.js";

// The list that is offered for each field, until a rule reads another for it.
const USUAL_LISTS = {
  card_id: "blocked_cards",
  customer_id: "blocked_customers",
  device_id: "blocked_devices",
  ip: "blocked_ips",
  email: "blocked_emails",
};
// The service gives no more of an entity's payments than this.
const MOST_PAYMENTS = 20;

const Outcome = ({ fraud, action }) => (fraud === undefined
  ? html`<${Result} value=${action} />`
  : html`<${LabelBadge} signal="card" label=${fraud ? "fraud" : "good"} />`);

const PAYMENT_COLUMNS = [
  ["Time", ({ time, decision_id }) => (decision_id ? html`<a href=${decisionHref("card", decision_id)}>${when(time)}</a>` : when(time))],
  ["Amount", money, "number"],
  ["Merchant", ({ merchant }) => merchant],
  ["Outcome", (payment) => html`<${Outcome} ...${payment} />`],
];

function AddToList({ field, value, note, lists }) {
  const isRead = (list) => list.readers.some((reader) => reader.field === field);
  // One that a rule approves by is never offered first, since this is mostly used on a fraud.
  const stopping = lists.find((list) => isRead(list) && list.readers.every(({ rule }) => rule.action !== "ACTION_APPROVE"));
  const [list, setList] = useState(stopping?.name ?? USUAL_LISTS[field]);
  const adding = useAction();
  const what = SIGNALS.card.entities[field];
  const add = () => adding.run(async () => {
    await save(`the addition to the list ${list}`, "card/add-list-items", { list, items: [{ value, note }] });
    return list;
  });
  const hasEffect = lists.some((each) => each.name === adding.data && isRead(each));
  return html`
    <span class="row unbroken add-to-list">
      <button class="small" onClick=${add}>Add to</button>
      <select aria-label="The list for this ${what}" value=${list} onChange=${({ target }) => setList(target.value)}>
        ${[...new Set([list, USUAL_LISTS[field], ...lists.map(({ name }) => name)])].sort().map((name) => html`<option>${name}</option>`)}
      </select>
    </span>
    <${Problem} error=${adding.error} />
    ${adding.data && html`
      <${Callout} tone=${hasEffect ? "good" : "warn"}>
        Added to <a href=${href("policy/lists", { list: adding.data })}>${adding.data}</a>.
        ${!hasEffect && html` It has no effect until <a href="#/policy">a rule</a> has <code>${field} in lists.${adding.data}</code>.`}
      <//>`}`;
}

function summaryOf(payments, otherCards) {
  const frauds = payments.filter(({ fraud }) => fraud).length;
  return html`
    ${payments.length < MOST_PAYMENTS ? count(payments.length, "other payment") : `Its latest ${MOST_PAYMENTS} other payments`}
    ${otherCards > 0 && html`, <span class="warn">with ${count(otherCards, "other card")}</span>`}
    ${frauds > 0 && html`, <span class="bad">${frauds} labelled fraud</span>`}`;
}

const Link = ({ field, payments, other_cards: otherCards, isOpen, payment, decision, lists }) => html`
  <div class="link" role="group" aria-label=${SIGNALS.card.entities[field]}>
    <strong>${SIGNALS.card.entities[field]}</strong>
    ${lists && html`<${AddToList} field=${field} value=${payment[field]} note="From the decision ${decision.decision_id}" lists=${lists} />`}
    ${payments.length === 0
      ? html`<${Note}>No other payment has it.<//>`
      : html`
        <details open=${isOpen}>
          <summary>${summaryOf(payments, otherCards)}</summary>
          <${Table} rows=${payments} columns=${PAYMENT_COLUMNS} />
        </details>`}
  </div>`;

// `stored` is a `useLoad` of the payment's `get-decision`.
export function PaymentContext({ stored }) {
  const lists = useLoad(() => (may("policy") ? loadLists() : null), []);
  function links({ payment, decision, history, links: shared }) {
    const all = [...shared, ...(payment.card_id ? [{ field: "card_id", payments: history }] : [])];
    // Other cards on a device or an address say more than the card's own history does.
    const opened = all.find((link) => link.other_cards > 0) ?? all.at(-1);
    return all.map((link) => html`
      <${Link} key=${decision.decision_id + link.field} ...${link} isOpen=${link === opened} payment=${payment} decision=${decision} lists=${lists.data} />`);
  }
  return html`
    <${Card} title="Linked payments">
      <${Problem} error=${lists.error} />
      <${Loaded} from=${stored}>${links}<//>
      ${!may("policy") && html`<${Note}>Adding any of these to a list needs a key with the scope <code>policy</code>.<//>`}
    <//>`;
}
