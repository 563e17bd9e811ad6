// A text in which the words that moved its score are marked.

import { signed } from "../lib/format.js";
import { html } from "../lib/view.js";

// Below this share of the strongest word's effect, a word is left unmarked.
const FAINTEST = 0.2;
// The effect of a fully coloured word is at least this, so that noise is not shown as strong.
const LEAST_FULL_EFFECT = 0.02;

// In the text's order. The words that one emoji is read as share a place, so their effects are added.
function placesOf(words) {
  const byStart = new Map();
  for (const { start, end, effect } of words.filter((word) => word.start !== undefined)) {
    byStart.set(start, { start, end, effect: effect + (byStart.get(start)?.effect ?? 0) });
  }
  return [...byStart.values()].sort((first, second) => first.start - second.start);
}

const Mark = ({ tone, strength = 1, title, children }) =>
  html`<mark class=${tone} style=${{ "--strength": `${35 * strength}%` }} title=${title}>${children}</mark>`;

// `raising` and `lowering` each give the `tone` and the `meaning` of words that move the score that way.
export function MarkedText({ text, words = [], raising, lowering }) {
  // Offsets count code points, and a string's own indexes do not.
  const characters = [...text];
  const places = placesOf(words);
  const strongest = Math.max(LEAST_FULL_EFFECT, ...places.map(({ effect }) => Math.abs(effect)));
  const parts = [];
  let shown = 0;
  for (const { start, end, effect } of places) {
    const strength = Math.abs(effect) / strongest;
    if (strength < FAINTEST || start < shown) continue;
    const { tone } = effect > 0 ? raising : lowering;
    const word = characters.slice(start, end).join("");
    parts.push(characters.slice(shown, start).join(""), html`<${Mark} tone=${tone} strength=${strength} title=${signed(effect)}>${word}<//>`);
    shown = end;
  }
  return html`
    <p class="words">${parts}${characters.slice(shown).join("")}</p>
    ${parts.length > 0 && html`
      <p class="row faint legend">
        ${[raising, lowering].map(({ tone, meaning }) => html`<${Mark} tone=${tone}>${meaning}<//>`)}
        A deeper colour is a larger effect.
      </p>`}`;
}
