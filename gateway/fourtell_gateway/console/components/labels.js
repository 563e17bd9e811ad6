// A decision's labels, and the buttons that change them.

import { may } from "../lib/api.js";
import { when } from "../lib/format.js";
import { SIGNALS, verdictFor } from "../lib/signals.js";
import { html } from "../lib/view.js";
import { Badge, Note, Problem, Spinner } from "./basics.js";
import { onFirstClick } from "./forms.js";

export function LabelBadge({ signal, label }) {
  const { name, tone } = verdictFor(signal, label);
  return html`<${Badge} tone=${tone}>${name}<//>`;
}

export const LabelLine = ({ signal, label: { label, author, source, known_time }, children }) => html`
  <li class="row">
    <${LabelBadge} signal=${signal} label=${label} />
    <span class="faint">by ${author || "an unknown key"}${source && source !== "analyst" && ` (${source})`}, ${when(known_time)}${children}</span>
  </li>`;

function LabelHistory({ editor: { signal, labels, isSaving } }) {
  const lines = labels.toReversed().map((label, age) =>
    html`<${LabelLine} signal=${signal} label=${label}>${age > 0 && ", does not stand"}<//>`);
  return html`
    <div class="label-history" aria-live="polite">
      ${isSaving ? html`<${Spinner}>Saving…<//>` : lines.length > 0 ? html`<ul class="bare">${lines}</ul>` : html`<${Note}>No label yet.<//>`}
    </div>`;
}

// `editor` is a `useLabelEditor`. Children are further buttons.
export function LabelControls({ editor, showKeys, disabled, children }) {
  const shortcut = (key) => showKeys && html`<kbd aria-hidden="true">${key}</kbd>`;
  const button = ({ label, name, tone, key }) => html`
    <button class="verdict ${tone}" aria-pressed=${String(editor.standing?.label === label)} disabled=${disabled}
      onClick=${() => editor.give(label)}>${name}${shortcut(key)}</button>`;
  return html`
    <div class="row">
      ${may("label") && html`
        ${SIGNALS[editor.signal].verdicts.map(button)}
        <button disabled=${disabled || !editor.mayUndo} onClick=${onFirstClick(() => editor.undo())}>Undo${shortcut("u")}</button>`}
      ${children}
    </div>
    ${!may("label") && html`<${Note}>Your key may read labels, but not give them.<//>`}
    <${LabelHistory} editor=${editor} />
    <${Problem} error=${editor.error} />`;
}
