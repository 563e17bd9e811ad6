// One signal's decisions, newest first, with filters.

import { Card, Loaded, Note, Pager } from "../../components/basics.js";
import { Field, Form, Select } from "../../components/forms.js";
import { call } from "../../lib/api.js";
import { inWords, timeRange } from "../../lib/format.js";
import { usePages } from "../../lib/hooks.js";
import { go } from "../../lib/route.js";
import { SIGNALS } from "../../lib/signals.js";
import { html, useState } from "../../lib/view.js";
import { DecisionTable } from "./table.js";

const PAGE_SIZE = 50;

function Filters({ signal, query, onApply }) {
  const { results, verdicts, entities } = SIGNALS[signal];
  const [values, setValues] = useState(query);
  const bound = (name, fallback = "") =>
    ({ name, value: values[name] ?? fallback, onValue: (value) => setValues({ ...values, [name]: value }) });
  const [firstKind] = Object.keys(entities);
  return html`
    <${Form} class="card inline" onSubmit=${({ kind, ...given }) => onApply({ ...given, kind: given.value && kind })}>
      <${Select} label="Result" ...${bound("result")}
        options=${[["", "Any"], ...[...results, "NOT_ASSESSED"].map((result) => [result, inWords(result)])]} />
      <${Select} label="Label" ...${bound("label")}
        options=${[["", "Any"], ...verdicts.map(({ label, name }) => [label, name]), ["none", "No label"]]} />
      <${Field} label="From" type="date" ...${bound("from")} />
      <${Field} label="To" type="date" ...${bound("to")} />
      <${Field} label="Model version" pattern="[0-9a-f]{12}" ...${bound("model")} />
      ${firstKind && html`
        <${Select} label="About" options=${Object.entries(entities)} ...${bound("kind", firstKind)} />
        <${Field} label="Its id or name" ...${bound("value")} />`}
      <button>Filter</button>
    <//>`;
}

export function DecisionList({ signal, query }) {
  const asked = {
    ...timeRange(query.from, query.to),
    result: query.result,
    label: query.label,
    model_version: query.model,
    entity: query.value && { kind: query.kind, value: query.value },
    newest_first: true,
    page_size: PAGE_SIZE,
  };
  const pages = usePages((page_token) => call(`${signal}/list-decisions`, { ...asked, page_token }), [signal, asked]);
  function apply(filters) {
    go(`decisions/${signal}`, filters);
    pages.reload();
  }
  return html`
    <${Filters} key=${JSON.stringify([signal, query])} signal=${signal} query=${query} onApply=${apply} />
    <${Card}>
      <${Loaded} from=${pages}>
        ${({ decisions, next_page_token: hasMore }) => html`
          ${decisions.length > 0 && html`<${DecisionTable} signal=${signal} decisions=${decisions} />`}
          ${hasMore && decisions.length < PAGE_SIZE && html`<${Note}>The search has not finished. The next page goes on with older decisions.<//>`}
          ${!hasMore && decisions.length === 0 && html`<${Note}>No decision matches.<//>`}`}
      <//>
      <${Pager} pages=${pages} />
    <//>`;
}
