// Decisions: a list with filters, and a search by id.

import { Heading, Tabs } from "../components/basics.js";
import { Field, Form } from "../components/forms.js";
import { go } from "../lib/route.js";
import { SIGNAL_TABS, signalNamed } from "../lib/signals.js";
import { html, useState } from "../lib/view.js";
import { DecisionList } from "./decisions/list.js";
import { DecisionSearch } from "./decisions/search.js";

export function Decisions({ tab, query }) {
  const signal = signalNamed(tab);
  const [attempt, setAttempt] = useState(0);
  function find({ id }) {
    if (id.trim() === query.id) setAttempt(attempt + 1);
    else go("decisions", { id: id.trim() });
  }
  return html`
    <${Heading} title="Decisions">What was asked, what was answered, and why.<//>
    <${Form} class="inline search" onSubmit=${find}>
      <${Field} key=${query.id} label="Decision, transaction or trace id" name="id" defaultValue=${query.id} required />
      <button class="primary">Find</button>
    <//>
    <${Tabs} page="decisions" tabs=${SIGNAL_TABS} current=${query.id ? null : signal} />
    ${query.id
      ? html`<${DecisionSearch} id=${query.id} signal=${query.signal} attempt=${attempt} />`
      : html`<${DecisionList} signal=${signal} query=${query} />`}`;
}
