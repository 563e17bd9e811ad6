// How each signal's reply is shown, wherever it appears.

import { badge, bars, enumWords, faint, h, percent, signed, svg, table } from "./dom.js";

const TONES = {
  ACTION_APPROVE: "good", ACTION_REVIEW: "warn", ACTION_DECLINE: "bad",
  VERDICT_NO_SIGN: "good", VERDICT_PONZI: "bad",
  SENTIMENT_POSITIVE: "good", SENTIMENT_NEUTRAL: "plain", SENTIMENT_NEGATIVE: "bad",
};
const MOST_PAYMENTS = 9;
// In log-odds. A slight reason must not fill its bar merely because it is the largest.
const STRONG_REASON = 4;

export const verdict = (value) => value && badge(enumWords(value), TONES[value] ?? "warn");

const headline = (figure, meaning, mark) =>
  h("div", { class: "row" }, h("span", { class: "figure" }, figure), h("span", { class: "faint" }, meaning), mark);
const section = (title, ...content) => [h("h3", {}, title), content];

// `raising` and `lowering` are the tones of words that move the score up and down.
function markedWords(text, words, raising, lowering) {
  const effects = new Map([...words].reverse().map((word) => [word.text, word.effect]));
  const largest = Math.max(0.02, ...words.map((word) => Math.abs(word.effect)));
  return h("p", { class: "words" }, text.split(/(\s+)/).map((word) => {
    const effect = effects.get(word.toLowerCase()) ?? 0;
    if (Math.abs(effect) < largest / 5) return word;
    const style = { "--tone": `var(--${effect > 0 ? raising : lowering})`, "--strength": `${(35 * Math.abs(effect)) / largest}%` };
    return h("mark", { style, title: signed(effect) }, word);
  }));
}

// A column for each party, and an arrow for each payment, in order from the top.
function moneyFlow(all) {
  const payments = all.slice(0, MOST_PAYMENTS);
  const parties = [...new Set(["contract", ...payments.flatMap(({ payer, payee }) => [payer, payee])])];
  const step = Math.max(76, 480 / parties.length);
  const x = (party) => step * (parties.indexOf(party) + 0.5);
  const height = 44 + 30 * payments.length;
  const arrows = payments.map(({ payer, payee, amount }, row) => {
    const [from, to, y] = [x(payer), x(payee), 48 + 30 * row];
    const back = to - 8 * Math.sign(to - from);
    return svg("g", { class: payee === "contract" ? "plain" : "bad" },
      svg("path", { class: "stroke", d: `M${from} ${y}H${back}` }),
      svg("path", { class: "fill", d: `M${to} ${y}L${back} ${y - 5}v10z` }),
      svg("text", { x: (from + to) / 2, y: y - 6, "text-anchor": "middle" }, `${+amount.toPrecision(3)} ETH`));
  });
  const label = payments.map(({ payer, payee, amount }) => `${payer} pays ${payee} ${amount}`).join("; ");
  return [
    h("div", { class: "scroll", tabindex: 0 },
      svg("svg", { class: "flow", viewBox: `0 0 ${step * parties.length} ${height}`, role: "img", "aria-label": label },
        parties.map((party) => [
          svg("text", { x: x(party), y: 14, "text-anchor": "middle" }, party),
          svg("path", { class: "grid", d: `M${x(party)} 22V${height}` }),
        ]),
        arrows)),
    all.length > payments.length && faint(`The first ${payments.length} of ${all.length} payments.`),
  ];
}

const VIEWS = {
  card: (request, reply) => [
    headline(percent(reply.fraud_probability), "chance of fraud", verdict(reply.action)),
    reply.reasons.length > 0 && section("Reasons", bars(reply.reasons.map(({ message, contribution }) =>
      [message, contribution ?? 0, contribution === undefined ? "policy" : signed(contribution), contribution < 0 ? "good" : "bad"]), STRONG_REASON)),
    reply.fallback && faint("Triton did not answer, so the service ran the model itself."),
    reply.notice && faint(reply.notice),
  ],
  ponzi: (request, { ponzi_probability, verdict: called, evidence }) => [
    headline(percent(ponzi_probability), "chance of a Ponzi scheme", verdict(called)),
    h("p", {}, evidence.summary),
    evidence.analyst_verdict && faint(`Decided by ${evidence.analyst_verdict.key_name}. ${evidence.analyst_verdict.note}`),
    evidence.payments.length > 0 && section("Money flow, simulated", moneyFlow(evidence.payments)),
    evidence.findings.length > 0 && section("In the code", evidence.findings.map(({ message }) => h("p", {}, message))),
  ],
  sentiment: (request, reply) => [
    headline(signed(reply.score), "from −1 to +1", verdict(reply.label)),
    markedWords(request.text, reply.words ?? [], "good", "bad"),
    bars(Object.entries(reply.probabilities).map(([name, share]) => [name, share, percent(share), TONES[`SENTIMENT_${name.toUpperCase()}`]]), 1),
    reply.entities?.length > 0 &&
      section("By ticker", table(["Ticker", "Score", "Label"], reply.entities.map((each) => [each.ticker, signed(each.score), verdict(each.label)]))),
    faint(reply.sarcasm_not_assessed ? `Sarcasm unknown: ${reply.sarcasm_not_assessed}.` : `Chance of sarcasm: ${percent(reply.sarcasm_probability)}.`),
  ],
  sarcasm: (request, reply) => [
    headline(percent(reply.sarcasm_probability), "chance of sarcasm", reply.sarcastic ? badge("Sarcastic", "warn") : badge("Not flagged", "plain")),
    markedWords(request.text, reply.words, "warn", "accent"),
  ],
};

export function answer(domain, request, reply) {
  if (!reply.not_assessed) return VIEWS[domain](request, reply);
  return [
    h("div", { class: "row" }, badge("Not assessed", "warn"), verdict(reply.action)),
    h("p", {}, reply.not_assessed),
    faint("That does not mean safe."),
  ];
}

export const decisionLink = (id) => h("a", { href: `#/decision/${id}` }, "Open this decision");
