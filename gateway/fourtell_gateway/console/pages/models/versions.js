// The stored models, what can be done with each, and who changed what.

import { Badge, Card, Note, Problem, Table } from "../../components/basics.js";
import { save, session } from "../../lib/api.js";
import { capitalised, when } from "../../lib/format.js";
import { useAction } from "../../lib/hooks.js";
import { html, useState } from "../../lib/view.js";
import { CompareDialog, PromoteDialog, RollbackDialog } from "./dialogs.js";

const ACTIONS = { add: "Added", load: "Loaded", shadow: "Shadowed", promote: "Promoted", force: "Promoted by force", rollback: "Rolled back to" };
const CHANGE_COLUMNS = [
  ["Time", ({ change_time }) => when(change_time)],
  ["Change", ({ action, version }) => (version ? html`${ACTIONS[action] ?? action} <code>${version}</code>` : "Stopped shadowing")],
  ["By", ({ author }) => author],
];

// `onChange` is called after anything that may have changed the registry.
export function Versions({ signal, models, changes, rollback_version: earlier, onChange }) {
  const [opened, setOpened] = useState(null);
  const shadowing = useAction();
  const active = models.find(({ role }) => role === "active")?.model.version;
  const mayChange = session.account.namespace === "default";

  const opens = (Dialog, version, text) => html`<button class="small" onClick=${() => setOpened({ Dialog, version, active })}>${text}</button>`;
  const shadow = (version) => shadowing.run(() => save("the change of shadow", `${signal}/shadow-model`, { version }).finally(onChange));
  function close() {
    setOpened(null);
    onChange();
  }
  function actions({ model: { version }, role }) {
    if (role === "active") return mayChange && earlier && opens(RollbackDialog, earlier, `Roll back to ${earlier}`);
    return html`
      ${opens(CompareDialog, version, "Compare")}
      ${mayChange && html`
        <button class="small" onClick=${() => shadow(role ? "" : version)}>${role ? "Stop shadowing" : "Shadow"}</button>
        ${opens(PromoteDialog, version, "Promote")}`}`;
  }
  const columns = [
    ["Version", ({ model }) => html`<code>${model.version}</code>`],
    ["Role", ({ role }) => role && html`<${Badge} tone=${role === "active" ? "good" : "plain"}>${capitalised(role)}<//>`],
    ["Actions", (each) => html`<div class="row unbroken">${actions(each)}</div>`],
    ["Method", ({ model }) => model.name],
    ["Added", ({ add_time }) => when(add_time)],
  ];
  return html`
    <${Card} title="Versions">
      <${Problem} error=${shadowing.error} />
      <${Table} rows=${models.toReversed()} columns=${columns} />
      ${!mayChange && html`<${Note}>All namespaces share the models, so only an admin key of “default” may change them.<//>`}
    <//>
    ${changes.length > 0 && html`<${Card} title="Changes"><${Table} rows=${changes} columns=${CHANGE_COLUMNS} /><//>`}
    ${opened && html`<${opened.Dialog} signal=${signal} version=${opened.version} active=${opened.active} onClose=${close} />`}`;
}
