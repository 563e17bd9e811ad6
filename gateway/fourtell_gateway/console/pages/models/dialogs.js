// Comparing, promoting and rolling back. Each is a dialog, so that its outcome appears where the user is looking.

import { Callout, Loaded, Note, Notes, Problem, Spinner } from "../../components/basics.js";
import { Dialog, onFirstClick } from "../../components/forms.js";
import { call, save } from "../../lib/api.js";
import { useAction, useLoad } from "../../lib/hooks.js";
import { html } from "../../lib/view.js";
import { Comparison, Finding } from "./comparison.js";

function LoadedComparison({ signal, version }) {
  const comparison = useLoad(() => call(`${signal}/compare-models`, { version }), [version]);
  return html`<${Loaded} from=${comparison}>${(report) => html`<${Comparison} ...${report} />`}<//>`;
}

const Buttons = ({ action, onClose, children }) => html`
  <${Problem} error=${action?.error} />
  ${action?.busy && html`<${Spinner}>Loading and checking the model…<//>`}
  <div class="row pager">${!action?.data && children}<button onClick=${onClose}>Close</button></div>`;

const NowActive = ({ version }) => html`
  <${Callout} tone="good"><code>${version}</code> is now the active model. Each replica switches once it has loaded it.<//>`;

export const CompareDialog = ({ signal, version, active, onClose }) => html`
  <${Dialog} title="Compare ${version} with ${active}" onClose=${onClose}>
    <${LoadedComparison} signal=${signal} version=${version} />
    <${Buttons} onClose=${onClose} />
  <//>`;

function Evidence({ finding, notes }) {
  if (!finding) return html`<${Callout}>The promotion was forced, so no evidence was weighed.<//>`;
  return html`
    ${finding === "FINDING_TOO_FEW_LABELS"
      ? html`<${Callout}>It was promoted without evidence that it is better, since there are too few labels.<//>`
      : html`<${Finding} finding=${finding} />`}
    <${Notes} texts=${notes} />`;
}

export function PromoteDialog({ signal, version, active, onClose }) {
  const promotion = useAction();
  const promote = (force) => onFirstClick(() => promotion.run(() =>
    save(`the promotion of ${version}`, `${signal}/promote-model`, { version, replaces: active, force })));
  const wasRefused = promotion.error?.reason === "CONFLICT";
  return html`
    <${Dialog} title="Promote ${version} in place of ${active}" onClose=${onClose}>
      ${promotion.data
        ? html`<${NowActive} version=${version} /><${Evidence} ...${promotion.data} />`
        : html`<${Note}>The active model answers every namespace.<//><${LoadedComparison} signal=${signal} version=${version} />`}
      <${Buttons} action=${promotion} onClose=${onClose}>
        ${wasRefused
          ? html`<button class="bad" onClick=${promote(true)}>Promote anyway</button>`
          : html`<button class="primary" disabled=${promotion.busy} onClick=${promote(false)}>Promote</button>`}
      <//>
    <//>`;
}

export function RollbackDialog({ signal, version, active, onClose }) {
  const rollback = useAction();
  const rollBack = () => rollback.run(() => save(`the rollback to ${version}`, `${signal}/rollback-model`, { replaces: active }));
  return html`
    <${Dialog} title="Roll back from ${active} to ${version}" onClose=${onClose}>
      ${rollback.data
        ? html`<${NowActive} version=${rollback.data.version} />`
        : html`<p>Every namespace will be answered by <code>${version}</code>, which was active before <code>${active}</code>.</p>`}
      <${Buttons} action=${rollback} onClose=${onClose}>
        <button class="primary" disabled=${rollback.busy} onClick=${rollBack}>Roll back</button>
      <//>
    <//>`;
}
