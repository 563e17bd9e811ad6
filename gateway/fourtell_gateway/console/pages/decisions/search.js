// The decisions that have an id. A single one is shown whole, and several as a list for each signal.

import { Card, Loaded, Note, Pager, Problem } from "../../components/basics.js";
import { call } from "../../lib/api.js";
import { capitalised, count } from "../../lib/format.js";
import { useLoad, usePages } from "../../lib/hooks.js";
import { SIGNAL_NAMES } from "../../lib/signals.js";
import { html } from "../../lib/view.js";
import { DecisionDetail } from "./detail.js";
import { DecisionTable } from "./table.js";

const find = (signal, id, page_token) => call(`${signal}/find-decisions`, { id, page_token });

async function findInEach(signals, id) {
  const failed = (signal) => (error) => ({ total: 0, error: new Error(`The ${signal} decisions could not be searched: ${error.message}`) });
  return Promise.all(signals.map(async (signal) => ({ signal, ...(await find(signal, id).catch(failed(signal))) })));
}

function Matches({ id, firstPage, firstPage: { signal, total } }) {
  const pages = usePages((token) => (token ? find(signal, id, token) : firstPage), []);
  return html`
    <${Card} title=${capitalised(signal)} aside=${html`<span class="faint">${count(total, "decision")}</span>`}>
      <${Loaded} from=${pages}>${({ decisions }) => html`<${DecisionTable} signal=${signal} decisions=${decisions} />`}<//>
      <${Pager} pages=${pages} />
    <//>`;
}

function Found({ id, replies }) {
  const [found, errors] = [replies.filter(({ total }) => total > 0), replies.flatMap(({ error }) => error ?? [])];
  const isSingle = found.length === 1 && found[0].total === 1;
  return html`
    ${errors.map((error) => html`<${Problem} error=${error} />`)}
    ${found.length + errors.length === 0 && html`<${Card}><${Note}>No decision in this namespace has that id.<//><//>`}
    ${isSingle
      ? html`<${DecisionDetail} signal=${found[0].signal} decision=${found[0].decisions[0]} />`
      : found.map((reply) => html`<${Matches} key=${reply.signal} id=${id} firstPage=${reply} />`)}`;
}

// Without `signal`, every signal is searched. A new `attempt` searches again.
export function DecisionSearch({ id, signal, attempt }) {
  const search = useLoad(() => findInEach(SIGNAL_NAMES.includes(signal) ? [signal] : SIGNAL_NAMES, id), [id, signal, attempt]);
  return html`<${Loaded} from=${search}>${(replies) => html`<${Found} id=${id} replies=${replies} />`}<//>`;
}
