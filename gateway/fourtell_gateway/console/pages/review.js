import { answer, decisionLink, verdict } from "../answers.js";
import { call } from "../api.js";
import { badge, card, faint, h, heading, loadInto, percent, problem, show, table, when } from "../dom.js";

const money = ({ amount, currency }) => `${amount.toFixed(2)} ${currency ?? ""}`.trim();

const KINDS = {
  card: {
    title: ({ request }) => `${money(request)} at ${request.merchant || "an unnamed merchant"}`,
    risk: ({ stored }) => stored.fraud_probability,
    choices: { f: ["Fraud", true], g: ["Good", false] },
    label: ({ decision_id }, fraud) => ({ decision_id, fraud, source: "analyst", seen_labels: 0 }),
    async more({ decision_id }) {
      const { history } = await call("card/get-decision", { decision_id });
      const outcome = ({ fraud, action }) => (fraud === undefined ? verdict(action) : badge(fraud ? "Fraud" : "Good", fraud ? "bad" : "good"));
      return [
        h("h3", {}, "This card's other payments"),
        history.length
          ? table(["Time", "Amount", "Merchant", "Outcome"], history.map((each) => [when(each.time), money(each), each.merchant, outcome(each)]))
          : faint("None."),
      ];
    },
  },
  ponzi: {
    title: ({ request, stored }) => `Contract ${request.address ?? stored.code_hash.slice(0, 12)}`,
    risk: ({ stored }) => stored.ponzi_probability,
    choices: { f: ["Ponzi", true], g: ["Not a Ponzi", false] },
    label: ({ stored }, ponzi) => ({ code_hash: stored.code_hash, ponzi, seen_labels: 0 }),
    more: async () => [],
  },
};

async function waiting() {
  const replies = await Promise.all(Object.keys(KINDS).map((domain) => call(`${domain}/list-reviews`).then(
    ({ reviews, total }) => ({ total, items: reviews.map((each) => ({ ...each, domain })) }),
    (error) => ({ total: 0, items: [], error }))));
  return {
    items: replies.flatMap(({ items }) => items).sort((a, b) => a.decision_id.localeCompare(b.decision_id)),
    total: replies.reduce((sum, { total }) => sum + total, 0),
    errors: replies.flatMap(({ error }) => error ?? []),
  };
}

export default async function review() {
  const [list, detail, status] = [h("div", { class: "card queue" }), h("section", { class: "card" }), h("div", { role: "status" })];
  let queue = await waiting();
  let position = 0;
  // The item on the screen. A key press never judges one that is still loading.
  let shown = null;

  async function judge(key) {
    if (!shown) return;
    const [item, kind] = [shown, KINDS[shown.domain]];
    const [name, value] = kind.choices[key];
    shown = null;
    try {
      const { results: [receipt] } = await call(`${item.domain}/label`, { items: [kind.label(item, value)] });
      if (receipt.error) throw new Error(receipt.error.message);
      show(status, faint(`Labelled “${name}”: ${kind.title(item)}. `, decisionLink(item.decision_id)));
      queue = await waiting();
    } catch (error) {
      show(status, problem(error));
    }
    select(position);
    page.focus({ preventScroll: true });
  }

  function select(wanted) {
    position = Math.max(0, Math.min(wanted, queue.items.length - 1));
    const item = queue.items[position];
    shown = null;
    show(list, faint(`${queue.total} waiting, oldest first`), queue.errors.map(problem), queue.items.map((each, at) =>
      h("button", { "aria-current": at === position && "true", onclick: () => (select(at), page.focus({ preventScroll: true })) },
        KINDS[each.domain].title(each),
        h("div", { class: "faint" }, `${percent(KINDS[each.domain].risk(each))} · ${when(each.request.time ?? each.decision_time)}`))));
    list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
    loadInto(detail, async () => {
      if (!item) return faint(queue.errors.length ? "The queue could not be read whole." : "Nothing waits for a person.");
      const kind = KINDS[item.domain];
      const more = await kind.more(item).catch(problem);
      if (item === queue.items[position]) shown = item;
      return [
        h("h2", {}, kind.title(item)),
        h("div", { class: "row examples" },
          Object.entries(kind.choices).map(([key, [name]]) => h("button", { onclick: () => judge(key) }, name, h("kbd", {}, key))),
          decisionLink(item.decision_id)),
        answer(item.domain, item.request, item.stored),
        more,
      ];
    });
  }

  function onkeydown(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "j" || event.key === "k") select(position + (event.key === "j" ? 1 : -1));
    if ((event.key === "f" || event.key === "g") && !event.repeat) judge(event.key);
  }

  const page = h("div", { class: "split", tabindex: -1, "data-focus": "", style: { outline: "0" }, onkeydown }, list, detail);
  select(0);
  return [heading("Review", "Press F or G for a verdict, which becomes a label. J and K move through the queue."), status, page];
}
