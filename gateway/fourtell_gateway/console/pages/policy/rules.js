// The editor's rules: the policy's own, and the built-in ones.

import { Card, Note, Problem, Table } from "../../components/basics.js";
import { Checkbox, Field, Select, onFirstClick } from "../../components/forms.js";
import { count, inWords } from "../../lib/format.js";
import { SIGNALS } from "../../lib/signals.js";
import { html } from "../../lib/view.js";

const ACTIONS = SIGNALS.card.results.map((action) => [action, inWords(action)]);
const NEW_RULE = { name: "", when: "", action: "ACTION_REVIEW", monitor: false };

// How often a rule has held under the version `saved`, which is a reply of `get-policy`. Undefined for one that it lacks.
function hitsOf(saved, { name, when }) {
  const position = [...saved.policy.rules, ...saved.built_in_rules].findIndex((rule) => rule.name === name && rule.when === when);
  return saved.rule_hits[position]?.hits;
}

function Rule({ rule, number, hits, problem, onChange, onMoveUp, onMoveDown }) {
  const bound = (name) => ({ value: rule[name], onValue: (value) => onChange({ ...rule, [name]: value }) });
  return html`
    <div class="rule" role="group" aria-label="Rule ${number}">
      <div class="inline">
        <${Field} label="Name" maxlength="100" ...${bound("name")} />
        <${Select} label="Action" options=${ACTIONS} ...${bound("action")} />
      </div>
      <${Field} label="When" rows="2" class="code" spellcheck=${false} maxlength="1000" aria-invalid=${String(Boolean(problem))}
        placeholder="card_count_10m >= 5 && amount < 2" ...${bound("when")} />
      <${Problem} error=${problem} />
      <div class="row">
        <${Checkbox} checked=${rule.monitor} onValue=${bound("monitor").onValue}>Only monitor<//>
        <span class="faint">· ${hits === undefined ? "not saved yet" : count(hits, "hit")}</span>
        <span class="row pushed">
          <button class="small" disabled=${!onMoveUp} onClick=${onMoveUp}>Up</button>
          <button class="small" disabled=${!onMoveDown} onClick=${onMoveDown}>Down</button>
          <button class="small" onClick=${onFirstClick(() => onChange(null))}>Remove</button>
        </span>
      </div>
    </div>`;
}

// `check` is the latest reply of `check-policy`, if there is one.
export function Rules({ rules, saved, check, onChange }) {
  const swap = (upper) => (upper >= 0 && upper + 1 < rules.length
    ? () => onChange(rules.toSpliced(upper, 2, rules[upper + 1], rules[upper]))
    : null);
  const rule = (each, position) => html`
    <${Rule} rule=${each} number=${position + 1} hits=${hitsOf(saved, each)}
      problem=${check?.problems.find((problem) => problem.rule === position)}
      onChange=${(changed) => onChange(changed ? rules.with(position, changed) : rules.toSpliced(position, 1))}
      onMoveUp=${swap(position - 1)} onMoveDown=${swap(position)} />`;
  return html`
    <${Card} title="Rules">
      <${Note}>They are tried in order. Hits are counted since the version in force was saved.<//>
      ${rules.map(rule)}
      <button onClick=${() => onChange([...rules, NEW_RULE])}>Add a rule</button>
      <details>
        <summary>What a condition can read</summary>
        <${Note}>
          A condition is CEL. It can read <code>merchant</code>, <code>category</code>, <code>currency</code>, your
          own <code>attributes.NAME</code>, a list as in <code>ip in lists.blocked_ips</code>, and these numbers:
        <//>
        <p class="code names">${check?.features.join(", ")}</p>
      </details>
    <//>`;
}

// `all` are the built-in rules, and `disabled` the names of those that are switched off.
export function BuiltInRules({ all, disabled, saved, onChange }) {
  const toggle = (name) => (isOn) => onChange(isOn ? disabled.filter((each) => each !== name) : [...disabled, name]);
  const columns = [
    ["Hold for review", ({ name }) => html`<${Checkbox} checked=${!disabled.includes(name)} onValue=${toggle(name)}>${name}<//>`, "wide"],
    ["Hits", (rule) => hitsOf(saved, rule)?.toLocaleString("en") ?? "off", "number"],
  ];
  return html`<${Card} title="Built-in rules"><${Table} rows=${all} columns=${columns} /><//>`;
}
