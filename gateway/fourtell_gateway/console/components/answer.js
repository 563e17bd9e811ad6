// How each signal's reply is shown, wherever it appears.

import { capitalised, inWords, percent, signed } from "../lib/format.js";
import { html } from "../lib/view.js";
import { Badge, Bars, Callout, Note, Table } from "./basics.js";
import { ContractEvidence } from "./contract-evidence.js";
import { MarkedText } from "./marked-text.js";

// Any other result, such as a review or one that was not assessed, is a warning.
const TONES = {
  ACTION_APPROVE: "good",
  ACTION_DECLINE: "bad",
  VERDICT_NO_SIGN: "good",
  VERDICT_PONZI: "bad",
  SENTIMENT_POSITIVE: "good",
  SENTIMENT_NEUTRAL: "plain",
  SENTIMENT_NEGATIVE: "bad",
  sincere: "plain",
};
// In log-odds. A slight reason must not fill its bar merely because it is the largest.
const STRONG_REASON = 4;

export const Result = ({ value }) => value && html`<${Badge} tone=${TONES[value] ?? "warn"}>${inWords(value)}<//>`;

const Headline = ({ figure, meaning, result }) => html`
  <div class="row"><span class="figure">${figure}</span><span class="faint">${meaning}</span><${Result} value=${result} /></div>`;

const NotAssessed = ({ reply }) => html`
  <div class="row"><span class="figure">Not assessed</span><${Result} value=${reply.action} /></div>
  <p>${capitalised(reply.not_assessed)}. That does not mean safe.</p>`;

function Reasons({ reasons = [], monitored_rules: monitored = [] }) {
  const byPolicy = reasons.filter(({ contribution }) => contribution === undefined);
  const byModel = reasons.filter(({ contribution }) => contribution !== undefined).map(({ message, contribution }) =>
    ({ label: capitalised(message), size: contribution, text: signed(contribution), tone: contribution < 0 ? "good" : "bad" }));
  return html`
    ${byPolicy.map(({ message }) => html`<${Callout} tone="plain">Decided by the policy. ${capitalised(message)}<//>`)}
    ${monitored.length > 0 && html`<${Note}>Rules in monitor mode that held: ${monitored.join("; ")}<//>`}
    ${byModel.length > 0 && html`<h3>The model's reasons</h3><${Bars} rows=${byModel} full=${STRONG_REASON} />`}`;
}

const Payment = ({ reply }) => html`
  <${Headline} figure=${percent(reply.fraud_probability)} meaning="chance of fraud" result=${reply.action} />
  <${Reasons} ...${reply} />
  ${reply.fallback && html`<${Note}>Triton did not answer, so the service ran the model itself.<//>`}
  ${reply.notice && html`<${Note}>${reply.notice}<//>`}`;

const Contract = ({ reply }) => html`
  <${Headline} figure=${percent(reply.ponzi_probability)} meaning="chance of a Ponzi scheme" result=${reply.verdict} />
  ${reply.inconclusive && html`<${Callout}>${capitalised(reply.inconclusive)}. That does not mean safe.<//>`}
  <${ContractEvidence} ...${reply.evidence} />`;

function Sentiment({ request, reply }) {
  const shares = ["negative", "neutral", "positive"].map((name) => {
    const share = reply.probabilities[name];
    return { label: capitalised(name), size: share, text: percent(share), tone: TONES[`SENTIMENT_${name.toUpperCase()}`] };
  });
  const tickerColumns = [
    ["Ticker", ({ ticker }) => ticker],
    ["Score", ({ score }) => signed(score), "number"],
    ["Sentiment", ({ label }) => html`<${Result} value=${label} />`],
  ];
  return html`
    <${Headline} figure=${signed(reply.score)} meaning="from −1 to +1" result=${reply.label} />
    <${MarkedText} text=${request.text} words=${reply.words}
      raising=${{ tone: "good", meaning: "more positive" }} lowering=${{ tone: "bad", meaning: "more negative" }} />
    <${Bars} rows=${shares} full=${1} />
    ${reply.entities?.length > 0 && html`<h3>By ticker</h3><${Table} rows=${reply.entities} columns=${tickerColumns} />`}
    <${Note}>
      ${reply.sarcasm_not_assessed
        ? `Sarcasm is unknown: ${reply.sarcasm_not_assessed}.`
        : `The chance of sarcasm is ${percent(reply.sarcasm_probability)}.`}
    <//>`;
}

const Sarcasm = ({ request, reply }) => html`
  <${Headline} figure=${percent(reply.sarcasm_probability)} meaning="chance of sarcasm" result=${reply.sarcastic ? "sarcastic" : "sincere"} />
  <${MarkedText} text=${request.text} words=${reply.words}
    raising=${{ tone: "warn", meaning: "more sarcastic" }} lowering=${{ tone: "plain", meaning: "more sincere" }} />`;

const VIEWS = { card: Payment, ponzi: Contract, sentiment: Sentiment, sarcasm: Sarcasm };

export const Answer = ({ signal, request, reply }) => (reply.not_assessed
  ? html`<${NotAssessed} reply=${reply} /><${Reasons} ...${reply} />`
  : html`<${VIEWS[signal]} request=${request} reply=${reply} />`);
