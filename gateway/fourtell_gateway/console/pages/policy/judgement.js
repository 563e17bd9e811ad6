// How the model's probability becomes an action, where no list or rule decides.

import { Card } from "../../components/basics.js";
import { CommittedField, Select } from "../../components/forms.js";
import { html } from "../../lib/view.js";

// By the policy's field. A policy has one of them at most.
const JUDGEMENTS = {
  thresholds: {
    title: "By fixed probabilities",
    labels: { challenge: "Challenge from", review: "Review from", decline: "Decline from" },
    initial: { review: 0.1 },
  },
  costs: {
    title: "By the lowest expected cost",
    labels: { review: "Cost of a review", false_decline: "Of a false decline", fraud_fee: "Fee for a fraud" },
    initial: { review: 5, false_decline: 50, fraud_fee: 15 },
  },
  budget: {
    title: "By a review budget",
    labels: { review_share: "Share to review, from 0 to 0.2" },
    initial: { review_share: 0.005 },
  },
};
const OPTIONS = [["", "By the model's own thresholds"], ...Object.entries(JUDGEMENTS).map(([kind, { title }]) => [kind, title])];

const kindOf = (policy) => Object.keys(JUDGEMENTS).find((kind) => policy[kind]) ?? "";

export function judgementInWords(policy) {
  const kind = kindOf(policy);
  if (!kind) return OPTIONS[0][1];
  const { title, labels } = JUDGEMENTS[kind];
  return `${title}. ${Object.entries(policy[kind]).map(([name, value]) => `${labels[name]}: ${value}.`).join(" ")}`;
}

// `onChange` is given the fields of the policy that have changed.
export function Judgement({ policy, onChange }) {
  const kind = kindOf(policy);
  const choose = (chosen) => onChange({ ...(kind && { [kind]: undefined }), ...(chosen && { [chosen]: JUDGEMENTS[chosen].initial }) });
  const field = ([name, label]) => html`
    <${CommittedField} label=${label} type="number" step="any" value=${policy[kind][name]}
      onCommit=${(value) => onChange({ [kind]: { ...policy[kind], [name]: value ? Number(value) : undefined } })} />`;
  return html`
    <${Card} title="The model's score">
      <${Select} label="It becomes an action" options=${OPTIONS} value=${kind} onValue=${choose} />
      ${kind && html`<div class="inline" key=${kind}>${Object.entries(JUDGEMENTS[kind].labels).map(field)}</div>`}
    <//>`;
}
