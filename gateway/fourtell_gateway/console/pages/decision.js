import { answer } from "../answers.js";
import { DOMAINS, call, session } from "../api.js";
import { badge, bars, capitalised, card, facts, faint, form, h, heading, problem, table, when } from "../dom.js";

async function find(id) {
  const searches = /^[0-9a-f]{32}$/.test(id) ? DOMAINS.flatMap((domain) => [[domain, "decision_id"], [domain, "trace_id"]]) : [];
  const errors = new Map();
  const found = await Promise.all([...searches, ["card", "transaction_id"]].map(([domain, kind]) =>
    call(`${domain}/replay`, { [kind]: id }).then(
      ({ decisions }) => decisions.map((each) => ({ ...each, domain })),
      (error) => (error.reason !== "NOT_FOUND" && errors.set(error.message, error), []))));
  return [found.flat(), [...errors.values()]];
}

function shown({ domain, decision_id, decision_time, request, stored, identical, differences, details, labels }) {
  const traceUrl = session.account.trace_url.replace("{trace_id}", stored.trace_id);
  const trace = h("code", {}, stored.trace_id);
  const input = Object.entries(request).filter(([, value]) => value !== false && value?.length !== 0).sort();
  const stages = Object.entries(details.stage_ms ?? {}).sort((a, b) => b[1] - a[1]);
  const features = Object.entries(details.features ?? {}).sort();
  return h("div", { class: "split even" },
    h("div", {},
      card(`${capitalised(domain)} decision`, answer(domain, request, stored)),
      card("Input", facts(input)),
      features.length > 0 && card("Features", table(["Name", "Value"], features.map(([name, value]) => [name, String(value)])))),
    h("div", {},
      card("Record", facts([
        ["Decision", h("code", {}, decision_id)],
        ["Made", when(decision_time)],
        ["Model", `${stored.model.name} ${stored.model.version}`],
        ["Run by", details.inference],
        ["Policy", details.policy_version],
        ["Trace", traceUrl ? h("a", { href: traceUrl, target: "_blank", rel: "noreferrer" }, trace) : trace],
        ["Replay", identical ? badge("Same answer now", "good") : h("span", { class: "bad" }, `Differs in ${differences.join(", ")}`)],
      ])),
      labels.length > 0 && card("Labels", faint("The last one stands."),
        table(["Label", "Source", "By", "Known"], labels.map((each) => [each.label, each.source, each.author, when(each.known_time)]))),
      stages.length > 0 && card("Stages of its batch", bars(stages.map(([name, ms]) => [name, ms, `${ms.toFixed(2)} ms`])))));
}

export default async function decision(id) {
  const [found, errors] = id ? await find(id) : [[], []];
  return [
    heading("Decision", "What was asked, what was answered, and whether it would be answered the same now."),
    form({ class: "card inline" }, (given) => (location.hash = `#/decision/${encodeURIComponent(given.id.trim())}`),
      h("label", {}, "Decision, transaction or trace id", h("input", { name: "id", value: id, required: "", autocomplete: "off", "data-focus": "" })),
      h("button", { class: "primary" }, "Find")),
    errors.map(problem),
    id && !found.length && !errors.length && faint("No decision in this namespace has that id."),
    found.map(shown),
  ];
}
