import { answer, decisionLink } from "../answers.js";
import { DOMAINS, call, session } from "../api.js";
import { card, faint, form, h, heading, loadInto, tabs } from "../dom.js";

const DOUBLER =
  "0x34156053575f54806001015f555f5f5260020260205f20013381553460020290600101555b60015460020260205f2001806001" +
  "01548047106053576001546001016001555f5f5f5f8486545ff15050506024565b00";
const COUNTER = "0x608060405234801561001057600080fd5b5036156100215760003560005500005b60005460005260206000f3";

// Each field is a name, a label, and a number of lines if it has several.
const SIGNALS = {
  card: {
    fields: [["card_id", "Card id"], ["amount", "Amount"], ["merchant", "Merchant"], ["category", "Category"]],
    examples: {
      Groceries: { card_id: "example-card", amount: 42.5, merchant: "Corner Shop", category: "grocery_pos" },
      "Large, online": { card_id: "example-card", amount: 980, merchant: "Gadget Mart", category: "shopping_net" },
    },
    request: (given) => ({ ...given, explain: true }),
  },
  ponzi: {
    fields: [["code", "Bytecode, opcodes or an address", 7]],
    examples: { Doubler: { code: DOUBLER }, Counter: { code: COUNTER } },
    request: ({ code = "" }) => ({ [/^0x[0-9a-f]{40}$/i.test(code) ? "address" : /PUSH/i.test(code) ? "opcodes" : "bytecode"]: code }),
  },
  sentiment: {
    fields: [["text", "Headline, post or article", 5], ["entity", "Toward this company (optional)"]],
    examples: {
      Earnings: { text: "Acme beats earnings estimates and raises its outlook" },
      "Two tickers": { text: "$ACME gains as $GLBX slumps", entity: "GLBX" },
    },
    request: (given) => ({ ...given, explain: true, find_entities: true }),
  },
  sarcasm: {
    fields: [["text", "Text", 4], ["context", "What it replies to (optional)"]],
    examples: {
      Outage: { text: "Oh great, another outage. Just what I needed today." },
      Sincere: { text: "The company will hold its annual meeting on Tuesday." },
    },
    request: ({ text, context }) => ({ text, context: context ? [context] : [], explain: true }),
  },
};

export default function tryIt(asked) {
  const domain = DOMAINS.includes(asked) ? asked : "card";
  const { fields, examples, request } = SIGNALS[domain];
  const result = h("div", { "aria-live": "polite" }, faint("Pick an example, or write your own, and score it."));

  const score = (values) => loadInto(result, async () => {
    const sent = request(Object.fromEntries(Object.entries(values).map(([name, value]) => [name, value.trim()]).filter(([, value]) => value)));
    const reply = await call(`${domain}/score`, sent);
    return [answer(domain, sent, reply), h("p", {}, decisionLink(reply.decision_id))];
  });
  const choose = (example) => fields.forEach(([name]) => (entry.elements[name].value = example[name] ?? ""));
  const entry = form({ class: "card" }, score,
    h("div", { class: "row examples" }, h("span", { class: "faint" }, "Examples"),
      Object.entries(examples).map(([name, example]) => h("button", { type: "button", class: "small", onclick: () => choose(example) }, name))),
    fields.map(([name, label, rows]) => h("label", {}, label, h(rows ? "textarea" : "input", { name, rows, autocomplete: "off" }))),
    h("button", { class: "primary" }, "Score"));
  choose(Object.values(examples)[0]);

  return [
    heading("Try it", `These are real calls, stored as decisions in the namespace “${session.account.namespace}”.`),
    tabs("try", DOMAINS, domain),
    h("div", { class: "split" }, entry, card("Answer", result)),
  ];
}
