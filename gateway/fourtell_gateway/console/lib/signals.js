// What the console needs to know about each signal's decisions and labels.

import { capitalised, money } from "./format.js";

const clipped = (text) => (text.length > 120 ? `${[...text].slice(0, 110).join("")}…` : text);
const byAnalyst = ({ decision_id }) => ({ decision_id, source: "analyst" });

// - `title` and `risk` describe a decision in a list.
// - `verdicts` are the labels that a person can give: the stored class, its name, its tone, and its key in Review.
// - `labelItem` is the item of a `label` call that gives a decision one of those classes.
// - `results` and `entities` are what `list-decisions` can filter by.
export const SIGNALS = {
  card: {
    title: ({ request }) => `${money(request)} at ${request.merchant || "an unnamed merchant"}`,
    risk: ({ stored }) => stored.fraud_probability,
    verdicts: [
      { label: "fraud", name: "Fraud", tone: "bad", key: "f" },
      { label: "good", name: "Good", tone: "good", key: "g" },
    ],
    labelItem: (decision, label) => ({ ...byAnalyst(decision), fraud: label === "fraud" }),
    results: ["ACTION_APPROVE", "ACTION_CHALLENGE", "ACTION_REVIEW", "ACTION_DECLINE"],
    entities: { card_id: "Card", customer_id: "Customer", device_id: "Device", ip: "IP address", email: "E-mail", bin: "BIN", merchant: "Merchant" },
  },
  ponzi: {
    title: ({ request, stored }) => `Contract ${request.address ?? stored.code_hash?.slice(0, 12) ?? "without code"}`,
    risk: ({ stored }) => stored.ponzi_probability,
    verdicts: [
      { label: "ponzi", name: "Ponzi", tone: "bad", key: "f" },
      { label: "other", name: "Not a Ponzi", tone: "good", key: "g" },
    ],
    labelItem: ({ stored }, label) => ({ code_hash: stored.code_hash, ponzi: label === "ponzi" }),
    results: ["VERDICT_PONZI", "VERDICT_NO_SIGN", "VERDICT_INCONCLUSIVE", "VERDICT_CANNOT_ASSESS"],
    entities: { address: "Address", code_hash: "Code hash" },
  },
  sentiment: {
    title: ({ request }) => clipped(request.text),
    verdicts: [
      { label: "negative", name: "Negative", tone: "bad" },
      { label: "neutral", name: "Neutral", tone: "plain" },
      { label: "positive", name: "Positive", tone: "good" },
    ],
    labelItem: (decision, label) => ({ ...byAnalyst(decision), label: `SENTIMENT_${label.toUpperCase()}` }),
    results: ["SENTIMENT_NEGATIVE", "SENTIMENT_NEUTRAL", "SENTIMENT_POSITIVE"],
    entities: { entity: "Company" },
  },
  sarcasm: {
    title: ({ request }) => clipped(request.text),
    verdicts: [
      { label: "sarcastic", name: "Sarcastic", tone: "warn" },
      { label: "sincere", name: "Sincere", tone: "plain" },
    ],
    labelItem: (decision, label) => ({ ...byAnalyst(decision), sarcastic: label === "sarcastic" }),
    results: ["sarcastic", "sincere"],
    entities: {},
  },
};

export const SIGNAL_NAMES = Object.keys(SIGNALS);
export const signalNamed = (name, names = SIGNAL_NAMES) => (names.includes(name) ? name : names[0]);
export const verdictFor = (signal, label) => SIGNALS[signal].verdicts.find((verdict) => verdict.label === label);
export const SIGNAL_TABS = Object.fromEntries(SIGNAL_NAMES.map((name) => [name, capitalised(name)]));
