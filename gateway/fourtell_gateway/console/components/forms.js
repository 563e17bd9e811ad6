// Forms and their fields.

import { html, useLayoutEffect, useRef, useState } from "../lib/view.js";

// A click handler for an action that must not be done twice. It ignores the second click of a double click.
export const onFirstClick = (action) => (event) => event.detail > 1 || action();

// `onSubmit` is given the fields' values by name. The second click of a double click does not submit again.
export function Form({ onSubmit, children, ...attributes }) {
  function submit(event) {
    event.preventDefault();
    onSubmit(Object.fromEntries(new FormData(event.target, event.submitter)));
  }
  const ignoreSecondClick = (event) => event.detail > 1 && event.target.type === "submit" && event.preventDefault();
  return html`<form ...${attributes} onSubmit=${submit} onClick=${ignoreSecondClick}>${children}</form>`;
}

// A field with `rows` takes several lines. `onValue` follows each keystroke.
export const Field = ({ label, onValue, ...attributes }) => html`
  <label>
    ${label}
    <${attributes.rows ? "textarea" : "input"} autocomplete="off" ...${attributes} onInput=${({ target }) => onValue?.(target.value)} />
  </label>`;

// A field that calls `onCommit` only for a finished, valid edit, and keeps what is being typed until then.
export function CommittedField({ value = "", onCommit, ...attributes }) {
  const [typed, setTyped] = useState(value);
  useLayoutEffect(() => setTyped(value), [value]);
  const commit = ({ target }) => target.validity.valid && onCommit(target.value);
  return html`<${Field} ...${attributes} value=${typed} onValue=${setTyped} onChange=${commit} />`;
}

// `options` is a list of pairs of a value and its text.
export const Select = ({ label, options, onValue, ...attributes }) => html`
  <label>
    ${label}
    <select aria-label=${label} ...${attributes} onChange=${({ target }) => onValue?.(target.value)}>
      ${options.map(([value, text]) => html`<option value=${value}>${text}</option>`)}
    </select>
  </label>`;

export const Checkbox = ({ onValue, children, ...attributes }) => html`
  <label class="check"><input type="checkbox" ...${attributes} onChange=${({ target }) => onValue(target.checked)} />${children}</label>`;

// A modal dialog, open for as long as it is rendered. Escape calls `onClose`, if there is one.
export function Dialog({ title, onClose, children }) {
  const element = useRef();
  useLayoutEffect(() => element.current.showModal(), []);
  return html`
    <dialog class="card" ref=${element} aria-label=${title} onClose=${onClose ?? (() => element.current.showModal())}>
      <h2>${title}</h2>
      ${children}
    </dialog>`;
}
