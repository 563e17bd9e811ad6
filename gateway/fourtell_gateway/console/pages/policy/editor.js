// Edits the policy: a draft is checked as it is typed, can be backtested, and is then saved as a new version.

import { Callout, Card, Loaded, Note, Problem, Spinner, Warnings } from "../../components/basics.js";
import { call, may, save } from "../../lib/api.js";
import { when } from "../../lib/format.js";
import { useAction, useLoad, useSettled } from "../../lib/hooks.js";
import { href } from "../../lib/route.js";
import { html, useRef } from "../../lib/view.js";
import { Backtest } from "./backtest.js";
import { useDraft } from "./draft.js";
import { Judgement } from "./judgement.js";
import { Members } from "./members.js";
import { BuiltInRules, Rules } from "./rules.js";

const TYPING_PAUSE_MS = 300;

// The latest reply of `check-policy` as `data`, and whether it is about the policy as it now stands.
function useCheck({ block, allow, ...policy }) {
  // A rule that is still blank must not hide the other rules' problems.
  const rules = policy.rules.map((rule) => ({ ...rule, name: rule.name || "unnamed", when: rule.when.trim() || "amount > 0" }));
  const typed = JSON.stringify({ ...policy, rules });
  const settled = useSettled(typed, TYPING_PAUSE_MS);
  const { data, error } = useLoad(() => call("card/check-policy", { policy: JSON.parse(settled) }), [settled]);
  // The earlier reply stays while the next is on its way, so that the page does not jump with each key.
  const latest = useRef();
  latest.current = error ? undefined : data ?? latest.current;
  return { data: latest.current, error, isCurrent: settled === typed && Boolean(data ?? error) };
}

function Findings({ check: { data, error }, isComplete }) {
  const ruleProblems = data?.problems.filter(({ rule }) => rule !== undefined) ?? [];
  return html`
    <${Problem} error=${error} />
    ${data?.problems.filter(({ rule }) => rule === undefined).map((problem) => html`<${Problem} error=${problem} />`)}
    ${ruleProblems.length > 0 && html`<p class="bad">Fix ${ruleProblems.map(({ rule }) => `rule ${rule + 1}`).join(" and ")} to go on.</p>`}
    ${!isComplete && html`<${Note}>Each rule needs a name and a condition.<//>`}
    <${Warnings} texts=${data?.warnings} />`;
}

const Superseded = ({ saved, onReplace }) => html`
  <${Callout}>
    <p>${saved.author} has saved <a href=${href("policy/history", { version: saved.version })}>version ${saved.version}</a> since
      you began, and your draft does not have those changes.</p>
    <button class="small" onClick=${onReplace}>Let my draft replace it</button>
  <//>`;

function PolicyForm({ saved, builtInRules, reload }) {
  const [draft, setDraft] = useDraft();
  const policy = draft ?? saved.policy;
  const [check, backtest, saving] = [useCheck(policy), useAction(), useAction()];
  function edit(fields) {
    setDraft(fields && { ...policy, ...fields });
    backtest.clear();
    saving.clear();
  }
  const isComplete = policy.rules.every((rule) => rule.name.trim() && rule.when.trim());
  // Until the check has caught up, the buttons work and the service has the last word.
  const isSound = isComplete && !(check.isCurrent && (check.error?.reason === "INVALID_INPUT" || check.data?.problems.length > 0));
  const isSuperseded = policy.base_version !== saved.version;
  const saveDraft = () => saving.run(async () => {
    const reply = await save("your draft of the policy", "card/set-policy", { policy }).finally(reload);
    setDraft(null);
    return reply;
  });
  return html`
    <div class="split policy">
      <fieldset disabled=${saving.busy}>
        <${Rules} rules=${policy.rules} saved=${saved} check=${check.data} onChange=${(rules) => edit({ rules })} />
        <${BuiltInRules} all=${builtInRules} disabled=${policy.disabled_built_in_rules} saved=${saved}
          onChange=${(names) => edit({ disabled_built_in_rules: names })} />
        <${Judgement} policy=${policy} onChange=${edit} />
        <${Members} policy=${policy} onChange=${edit} />
      </fieldset>
      <${Card} title=${draft ? "Your draft is not saved" : "In force"}>
        <${Note}>
          ${saved.version > 0
            ? `Version ${saved.version} is in force. ${saved.author} saved it at ${when(saved.create_time)}.`
            : "The built-in policy is in force."}
        <//>
        <div class="row">
          <button disabled=${!isSound || backtest.busy} onClick=${() => backtest.run(() => call("card/backtest-policy", { policy }))}>Backtest</button>
          <button class="primary" disabled=${!draft || !isSound || isSuperseded || saving.busy || !may("policy")} onClick=${saveDraft}>Save</button>
          ${draft && html`<button class="pushed" disabled=${saving.busy} onClick=${() => edit(null)}>Discard</button>`}
        </div>
        ${!may("policy") && html`<${Note}>You can try out changes. Saving them needs a key with the scope <code>policy</code>.<//>`}
        ${isSuperseded && !saving.busy && html`<${Superseded} saved=${saved} onReplace=${() => edit({ base_version: saved.version })} />`}
        <${Findings} check=${check} isComplete=${isComplete} />
        <${Problem} error=${saving.error ?? backtest.error} />
        ${saving.data && html`<${Callout} tone="good">Saved. Version ${saving.data.version} now decides on every replica.<//>`}
        ${(saving.busy || backtest.busy) && html`<${Spinner}>${saving.busy ? "Saving…" : "Running the backtest…"}<//>`}
        ${backtest.data && html`<${Backtest} report=${backtest.data} ownRules=${policy.rules.length} />`}
      <//>
    </div>`;
}

export function Editor() {
  // Version 0 has every built-in rule, including those that the policy in force switches off.
  const loaded = useLoad(() => Promise.all([{}, { version: 0 }].map((asked) => call("card/get-policy", asked))), []);
  return html`
    <${Loaded} from=${loaded}>
      ${([saved, builtIn]) => html`<${PolicyForm} saved=${saved} builtInRules=${builtIn.built_in_rules} reload=${loaded.reload} />`}
    <//>`;
}
