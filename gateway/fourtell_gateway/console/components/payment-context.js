// What else is known about a payment's card.

import { money, when } from "../lib/format.js";
import { html } from "../lib/view.js";
import { Result } from "./answer.js";
import { Card, Loaded, Note, Table } from "./basics.js";
import { LabelBadge } from "./labels.js";

const Outcome = ({ fraud, action }) => (fraud === undefined
  ? html`<${Result} value=${action} />`
  : html`<${LabelBadge} signal="card" label=${fraud ? "fraud" : "good"} />`);

const PAYMENT_COLUMNS = [
  ["Time", ({ time }) => when(time)],
  ["Amount", money, "number"],
  ["Merchant", ({ merchant }) => merchant, "wide"],
  ["Outcome", (payment) => html`<${Outcome} ...${payment} />`],
];

// `stored` is a `useLoad` of the payment's `get-decision`.
export const PaymentContext = ({ stored }) => html`
  <${Card} title="This card's other payments">
    <${Loaded} from=${stored}>
      ${({ history }) => (history.length > 0
        ? html`<${Table} rows=${history} columns=${PAYMENT_COLUMNS} />`
        : html`<${Note}>It has no other payment.<//>`)}
    <//>
  <//>`;
