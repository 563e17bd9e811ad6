// The policy's versions, and how often each one's rules held.

import { Result } from "../../components/answer.js";
import { Badge, Card, Facts, Loaded, Note, Pager, Table } from "../../components/basics.js";
import { call } from "../../lib/api.js";
import { count, when } from "../../lib/format.js";
import { useLoad, usePages } from "../../lib/hooks.js";
import { go, href } from "../../lib/route.js";
import { html } from "../../lib/view.js";
import { keepDraft } from "./draft.js";
import { judgementInWords } from "./judgement.js";
import { membersInWords } from "./members.js";

const VERSION_COLUMNS = [
  ["Version", ({ version }) => html`<a href=${href("policy/history", { version })}>Version ${version}</a>`],
  ["Saved", ({ create_time }) => when(create_time)],
  ["By", ({ author }) => author],
];
const RULE_COLUMNS = [
  ["Rule", ({ name, when: condition }) => html`${name}<div class="faint"><code>${condition}</code></div>`, "wide"],
  ["Action", ({ action, monitor }) => (monitor ? html`<${Badge}>Monitor<//>` : html`<${Result} value=${action} />`)],
  ["Hits", ({ hits }) => count(hits), "number"],
];

function Content({ policy, built_in_rules: builtIn, rule_hits: hits }) {
  const rules = [...policy.rules, ...builtIn].map((rule, position) => ({ ...rule, hits: hits[position].hits }));
  const facts = [["The score", judgementInWords(policy)], ["Blocks", membersInWords(policy.block)], ["Allows", membersInWords(policy.allow)]];
  return html`<${Facts} pairs=${facts} /><div class="tall"><${Table} rows=${rules} columns=${RULE_COLUMNS} /></div>`;
}

// Without `version`, the one in force.
function Version({ version }) {
  const loaded = useLoad(() => call("card/get-policy", { version }), [version]);
  const shown = loaded.data;
  function restore() {
    keepDraft(shown.policy);
    go("policy/rules");
  }
  const aside = shown && (shown.version === shown.policy.base_version
    ? html`<${Badge} tone="good">In force<//>`
    : html`<button class="small" onClick=${restore}>Use as my draft</button>`);
  return html`
    <${Card} title=${shown && (shown.version > 0 ? `Version ${shown.version}` : "The built-in policy")} aside=${aside}>
      <${Loaded} from=${loaded}>${(found) => html`<${Content} ...${found} />`}<//>
    <//>`;
}

export function History({ query }) {
  const pages = usePages((page_token) => call("card/list-policies", { page_token }), []);
  return html`
    <div class="split">
      <${Card} title="Versions">
        <${Loaded} from=${pages}>
          ${({ policies }) => (policies.length > 0
            ? html`<${Table} rows=${policies} columns=${VERSION_COLUMNS} />`
            : html`<${Note}>No policy has been saved yet.<//>`)}
        <//>
        <${Pager} pages=${pages} />
      <//>
      <${Version} version=${query.version} />
    </div>`;
}
