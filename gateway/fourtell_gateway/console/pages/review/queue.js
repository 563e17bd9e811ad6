// The lists beside the item: what waits, and what the team has decided.

import { Card, Loaded, Note, Pager } from "../../components/basics.js";
import { LabelBadge } from "../../components/labels.js";
import { session } from "../../lib/api.js";
import { count, percent, when } from "../../lib/format.js";
import { SIGNALS } from "../../lib/signals.js";
import { html } from "../../lib/view.js";

const Entry = ({ signal, decision, desk, children }) => html`
  <button aria-current=${decision.decision_id === desk.item?.decision_id ? "true" : undefined} onClick=${() => desk.open(decision.decision_id)}>
    <span class="clipped">${SIGNALS[signal].title(decision)}</span>
    <span class="row faint">${children}</span>
  </button>`;

function Waiting({ signal, review, desk }) {
  const risk = SIGNALS[signal].risk(review);
  const isOwn = review.claimed_by === session.account.name && review.decision_id === desk.item?.decision_id;
  return html`
    <${Entry} signal=${signal} decision=${review} desk=${desk}>
      ${risk === undefined ? "Not assessed" : percent(risk)} · ${when(review.request.time ?? review.decision_time)}
      ${review.claimed_by && !isOwn && html`<span class="warn">with ${review.claimed_by}</span>`}
    <//>`;
}

// `pages` is a `usePages` of `list-reviews`.
export const Queue = ({ signal, pages, desk }) => html`
  <${Card} title="Queue" aside=${pages.data && html`<span class="faint">${count(pages.data.total)} waiting</span>`}>
    <${Loaded} from=${pages}>
      ${({ reviews }) => html`
        <div class="entries">
          ${reviews.map((review) => html`<${Waiting} key=${review.decision_id} signal=${signal} review=${review} desk=${desk} />`)}
        </div>
        ${reviews.length === 0 && html`<${Note}>There is nothing on this page.<//>`}`}
    <//>
    <${Pager} pages=${pages} />
  <//>`;

const Decided = ({ signal, decision, desk, label = decision.labels.at(-1) }) => label && html`
  <${Entry} signal=${signal} decision=${decision} desk=${desk}>
    <${LabelBadge} signal=${signal} label=${label.label} /> by ${label.author}, ${when(label.known_time)}
  <//>`;

// `latest` is a `useLoad` of `list-labelled-decisions`.
export const LatestVerdicts = ({ signal, latest, desk }) => html`
  <${Card} title="Latest verdicts">
    <${Loaded} from=${latest}>
      ${({ decisions }) => html`
        <div class="entries">
          ${decisions.map((decision) => html`<${Decided} key=${decision.decision_id} signal=${signal} decision=${decision} desk=${desk} />`)}
        </div>
        ${decisions.length === 0 && html`<${Note}>Nobody has given one yet.<//>`}`}
    <//>
  <//>`;
