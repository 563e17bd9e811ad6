// Try it: scores one input, and shows why.

import { Answer } from "../components/answer.js";
import { Card, Heading, Note, Problem, Spinner, Tabs } from "../components/basics.js";
import { Field, Form } from "../components/forms.js";
import { call, session } from "../lib/api.js";
import { useAction } from "../lib/hooks.js";
import { decisionHref } from "../lib/route.js";
import { SIGNAL_TABS, signalNamed } from "../lib/signals.js";
import { html, useState } from "../lib/view.js";

const DOUBLER =
  "0x34156053575f54806001015f555f5f5260020260205f20013381553460020290600101555b60015460020260205f2001806001" +
  "01548047106053576001546001016001555f5f5f5f8486545ff15050506024565b00";
const COUNTER = "0x608060405234801561001057600080fd5b5036156100215760003560005500005b60005460005260206000f3";
const BUYER = { card_id: "example-card", customer_id: "example-customer", device_id: "example-device" };

function contractField(code) {
  if (/^0x[0-9a-f]{40}$/i.test(code)) return "address";
  return /PUSH/i.test(code) ? "opcodes" : "bytecode";
}

// `request` turns the fields that were filled in into the call's body.
const FORMS = {
  card: {
    fields: [
      { name: "card_id", label: "Card id" },
      { name: "customer_id", label: "Customer id (optional)" },
      { name: "device_id", label: "Device id (optional)" },
      { name: "amount", label: "Amount", type: "number", step: "any", required: true },
      { name: "merchant", label: "Merchant" },
      { name: "category", label: "Category" },
    ],
    examples: {
      Groceries: { ...BUYER, amount: "42.5", merchant: "Corner Shop", category: "grocery_pos" },
      "Large, online": { ...BUYER, device_id: "another-device", amount: "980", merchant: "Gadget Mart", category: "shopping_net" },
    },
    request: (given) => ({ ...given, explain: true }),
  },
  ponzi: {
    fields: [{ name: "code", label: "Bytecode, opcodes or an address", rows: 7, required: true, class: "code" }],
    examples: { Doubler: { code: DOUBLER }, Counter: { code: COUNTER } },
    request: ({ code = "" }) => ({ [contractField(code)]: code }),
  },
  sentiment: {
    fields: [
      { name: "text", label: "Headline, post or article", rows: 5, required: true },
      { name: "entity", label: "Toward this company (optional)" },
    ],
    examples: {
      Earnings: { text: "Acme beats earnings estimates and raises its outlook" },
      "Two tickers": { text: "$ACME gains as $GLBX slumps", entity: "GLBX" },
    },
    request: (given) => ({ ...given, explain: true, find_entities: true }),
  },
  sarcasm: {
    fields: [
      { name: "text", label: "Text", rows: 4, required: true },
      { name: "context", label: "What it replies to (optional)" },
    ],
    examples: {
      Outage: { text: "Oh great, another outage. Just what I needed today." },
      Sincere: { text: "The company will hold its annual meeting on Tuesday." },
    },
    request: ({ text, context }) => ({ text, context: context ? [context] : [], explain: true }),
  },
};

function Outcome({ signal, scoring: { busy, error, data } }) {
  if (busy) return html`<${Spinner}>Scoring…<//>`;
  if (error) return html`<${Problem} error=${error} />`;
  return data ? html`<${Answer} signal=${signal} ...${data} />` : html`<${Note}>Pick an example or write your own, and score it.<//>`;
}

function Trial({ signal }) {
  const { fields, examples, request: requestFor } = FORMS[signal];
  const [values, setValues] = useState(Object.values(examples)[0]);
  const scoring = useAction();
  function edit(changed) {
    setValues(changed);
    scoring.clear();
  }
  const score = () => scoring.run(async () => {
    const given = Object.entries(values).map(([name, value]) => [name, value.trim()]).filter(([, value]) => value);
    const request = requestFor(Object.fromEntries(given));
    return { request, reply: await call(`${signal}/score`, request) };
  });
  const link = scoring.data && html`<a href=${decisionHref(signal, scoring.data.reply.decision_id)}>Open the decision</a>`;
  return html`
    <div class="split">
      <${Form} class="card" onSubmit=${score}>
        <div class="row spaced">
          <span class="faint">Examples</span>
          ${Object.entries(examples).map(([name, example]) => html`<button type="button" class="small" onClick=${() => edit(example)}>${name}</button>`)}
        </div>
        ${fields.map((field) => html`
          <${Field} ...${field} value=${values[field.name] ?? ""} onValue=${(value) => edit({ ...values, [field.name]: value })} />`)}
        <button class="primary">Score</button>
      <//>
      <${Card} title="Answer" aside=${link}><div aria-live="polite"><${Outcome} signal=${signal} scoring=${scoring} /></div><//>
    </div>`;
}

export function TryIt({ tab }) {
  const signal = signalNamed(tab);
  return html`
    <${Heading} title="Try it">These are real calls, stored as decisions in the namespace “${session.account.namespace}”.<//>
    <${Tabs} page="try" tabs=${SIGNAL_TABS} current=${signal} />
    <${Trial} key=${signal} signal=${signal} />`;
}
