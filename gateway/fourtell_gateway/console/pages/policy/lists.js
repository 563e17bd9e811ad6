// The lists that rules read. A change to one counts at once, with no new version of the policy.

import { Callout, Card, Loaded, Note, Pager, Problem, Table } from "../../components/basics.js";
import { Field, Form, onFirstClick } from "../../components/forms.js";
import { call, may, save } from "../../lib/api.js";
import { count, dateDaysAgo, linesOf, timeRange, when } from "../../lib/format.js";
import { useAction, useLoad, usePages } from "../../lib/hooks.js";
import { loadLists } from "../../lib/lists.js";
import { go, href } from "../../lib/route.js";
import { html, useState } from "../../lib/view.js";

const LIST_COLUMNS = [
  ["List", ({ name }) => html`<a href=${href("policy/lists", { list: name })}>${name}</a>`],
  ["Items", ({ items }) => count(items), "number"],
  ["Read by", ({ readers }) => readers.map(({ rule }) => rule.name).join("; ") || html`<span class="warn">No rule</span>`, "wide"],
];

async function change({ list, values, note, expires }, isRemoval) {
  const items = linesOf(values).map((value) => (isRemoval ? { value } : { value, note, expire_time: timeRange(null, expires).end_time }));
  const route = isRemoval ? "card/remove-list-items" : "card/add-list-items";
  const { results } = await save(`the change to the list ${list}`, route, { list, items });
  const changed = results.filter(({ added, removed }) => added || removed).length;
  return `${isRemoval ? "Removed" : "Added"} ${changed} of ${count(items.length, "value")}.`;
}

function ChangeForm({ name, onChange }) {
  const changing = useAction();
  const submit = (given) => changing.run(() => change(given, given.action === "remove").finally(() => onChange(given.list)));
  return html`
    <${Card} title="Add or remove">
      <${Form} onSubmit=${submit}>
        <${Field} key=${name} label="List" name="list" defaultValue=${name} required pattern="[A-Za-z][A-Za-z0-9_]*"
          title="Letters, digits and underscores, beginning with a letter" placeholder="blocked_ips" />
        <${Field} label="Values, one on each line" name="values" rows="3" required />
        <div class="inline">
          <${Field} label="Note" name="note" maxlength="500" />
          <${Field} label="Last day (optional)" name="expires" type="date" min=${dateDaysAgo(0)} />
        </div>
        <div class="row">
          <button class="primary" disabled=${changing.busy}>Add</button>
          <button name="action" value="remove" disabled=${changing.busy}>Remove</button>
        </div>
      <//>
      <${Problem} error=${changing.error} />
      ${changing.data && html`<${Callout} tone="good">${changing.data}<//>`}
    <//>`;
}

function Items({ name, revision, onChange }) {
  const pages = usePages((page_token) => call("card/get-list-items", { list: name, page_token }), [name, revision]);
  const removing = useAction();
  const remove = (value) => onFirstClick(() => removing.run(() => change({ list: name, values: value }, true).finally(() => onChange(name))));
  const columns = [
    ["Item", ({ value, note }) => html`<code>${value}</code><div class="faint">${note}</div>`, "wide"],
    ["Added", ({ author, create_time }) => html`${when(create_time)}<div class="faint">by ${author}</div>`],
    ["Expires", ({ expire_time }) => (expire_time ? when(expire_time) : "Never")],
    ["", ({ value }) => may("policy") && html`<button class="small" onClick=${remove(value)}>Remove</button>`],
  ];
  return html`
    <${Card} title=${name}>
      <${Note}>Only a keyed hash of each value is stored. A rule reads this list as <code>FIELD in lists.${name}</code>.<//>
      <${Problem} error=${removing.error} />
      <${Loaded} from=${pages}>
        ${({ items }) => (items.length > 0 ? html`<${Table} rows=${items} columns=${columns} />` : html`<${Note}>It is empty.<//>`)}
      <//>
      <${Pager} pages=${pages} />
    <//>`;
}

export function Lists({ query }) {
  const [revision, setRevision] = useState(0);
  const lists = useLoad(loadLists, []);
  const name = query.list ?? lists.data?.[0]?.name;
  function showChanged(list) {
    go("policy/lists", { list });
    setRevision((earlier) => earlier + 1);
    lists.reload();
  }
  return html`
    <div class="split">
      <div>
        <${Card} title="Lists">
          <${Loaded} from=${lists}>
            ${(all) => (all.length > 0
              ? html`<${Table} rows=${all} columns=${LIST_COLUMNS} />`
              : html`<${Note}>There is no list yet. Adding a value makes one.<//>`)}
          <//>
          ${!may("policy") && html`<${Note}>Changing a list needs a key with the scope <code>policy</code>.<//>`}
        <//>
        ${may("policy") && lists.data && html`<${ChangeForm} name=${name} onChange=${showChanged} />`}
      </div>
      ${name && html`<${Items} name=${name} revision=${revision} onChange=${showChanged} />`}
    </div>`;
}
