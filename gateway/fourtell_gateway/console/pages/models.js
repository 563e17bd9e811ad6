import { DOMAINS, call, isAdmin } from "../api.js";
import { badge, bars, card, enumWords, faint, h, heading, loadInto, percent, table, tabs, when } from "../dom.js";

function quality({ version, decisions, drift, labelled, classes, notes }) {
  const tone = (psi) => (psi > 0.25 ? "bad" : psi > 0.1 ? "warn" : "good");
  return h("div", { class: "split even" },
    card("Live quality",
      faint("Model ", h("code", {}, version), `, on ${labelled} labelled decisions.`),
      labelled > 0 && table(["Class", "Rows", "Precision", "Recall"], classes.map((each) => [each.label, each.rows, percent(each.precision), percent(each.recall)])),
      notes.map((note) => faint(note))),
    card("Drift",
      faint(drift.length ? `Stability index of its latest ${decisions} decisions against training. Above 0.25 is a real change.` : `It takes 100 decisions, and there are ${decisions}.`),
      bars(drift.slice(0, 8).map(({ name, psi }) => [name, psi, psi.toFixed(2), tone(psi)]), Math.max(0.5, drift[0]?.psi ?? 0))));
}

function versions(domain, { models, changes }, act) {
  const active = models.find(({ role }) => role === "active")?.model.version;
  const button = (text, action) => h("button", { class: "small", onclick: () => act(action) }, text);
  const changing = (question, method, body) => async () => {
    if (confirm(question)) await call(`${domain}/${method}`, body);
  };
  const compare = (version) => async () => {
    const found = await call(`${domain}/compare-models`, { version });
    return [
      h("p", {}, `${version}: ${enumWords(found.finding)}. It disagrees on ${found.disagreements} of ${found.decisions} decisions, and ${found.labelled} have labels.`),
      found.notes.map((note) => faint(note)),
      found.measures.map((each) => faint(`${each.name}: ${each.candidate.toFixed(3)} against ${each.active.toFixed(3)}`)),
    ];
  };
  const actions = ({ model: { version }, role }) => h("div", { class: "row" }, role === "active"
    ? models.length > 1 && button("Roll back", changing("Go back to the model that was active before?", "rollback-model", { replaces: version }))
    : [
      button("Compare", compare(version)),
      button(role ? "Stop shadowing" : "Shadow", async () => void (await call(`${domain}/shadow-model`, { version: role ? "" : version }))),
      button("Promote", changing(`Make ${version} the active model, for every namespace?`, "promote-model", { version, replaces: active })),
    ]);
  return [
    card("Versions", table(["Version", "Method", "Added", "Role", "Actions"], [...models].reverse().map((each) => [
      h("code", {}, each.model.version), each.model.name, when(each.add_time),
      each.role && badge(each.role, each.role === "active" ? "good" : "plain"), actions(each),
    ]))),
    changes.length > 0 && card("Changes", table(["Time", "Action", "Version", "By"], changes.map((each) => [when(each.change_time), each.action, h("code", {}, each.version), each.author]))),
  ];
}

export default async function models(asked) {
  const domain = DOMAINS.includes(asked) ? asked : "card";
  const [content, outcome] = [h("div"), h("div", { role: "status" })];
  const refresh = () => loadInto(content, async () => [
    quality(await call(`${domain}/get-quality`)),
    isAdmin() ? versions(domain, await call(`${domain}/list-models`), act) : faint("Sign in with an admin key to see every version, promote and roll back."),
  ]);
  const act = (action) => loadInto(outcome, action).then(refresh);
  await refresh();
  return [heading("Models", "What serves, how it is doing, and what could take its place."), tabs("models", DOMAINS, domain), outcome, content];
}
