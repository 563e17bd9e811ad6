// The cards and merchants that a policy always declines or always approves.

import { Card, Note } from "../../components/basics.js";
import { CommittedField } from "../../components/forms.js";
import { count, linesOf } from "../../lib/format.js";
import { html } from "../../lib/view.js";

const SIDES = { block: "Always decline", allow: "Always approve" };
const KINDS = { card_ids: "these cards", merchants: "these merchants" };

export const membersInWords = ({ card_ids: cards = [], merchants = [] } = {}) =>
  cards.length + merchants.length > 0 && `${count(cards.length, "card")} and ${count(merchants.length, "merchant")}`;

// `onChange` is given the fields of the policy that have changed.
export function Members({ policy, onChange }) {
  const field = (side, kind) => html`
    <${CommittedField} label="${SIDES[side]} ${KINDS[kind]}" rows="2" value=${policy[side]?.[kind]?.join("\n")}
      onCommit=${(text) => onChange({ [side]: { ...policy[side], [kind]: linesOf(text) } })} />`;
  return html`
    <${Card} title="Block and allow">
      <${Note}>These come before the rules. Write one on each line. A card's id is saved as a keyed hash.<//>
      ${Object.keys(SIDES).map((side) => html`<div class="inline fields">${Object.keys(KINDS).map((kind) => field(side, kind))}</div>`)}
    <//>`;
}
