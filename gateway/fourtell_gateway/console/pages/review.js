// Review: each analyst works through the queue with an item of their own.

import { Answer } from "../components/answer.js";
import { Callout, Card, Heading, Note, Problem, Spinner, Tabs } from "../components/basics.js";
import { CommittedField, Select, onFirstClick } from "../components/forms.js";
import { LabelControls } from "../components/labels.js";
import { PaymentContext } from "../components/payment-context.js";
import { call } from "../lib/api.js";
import { count, when } from "../lib/format.js";
import { useKeys, useLoad, usePages, useSettled } from "../lib/hooks.js";
import { amend, decisionHref } from "../lib/route.js";
import { SIGNALS, signalNamed } from "../lib/signals.js";
import { html, useEffect } from "../lib/view.js";
import { useDesk } from "./review/desk.js";
import { LatestVerdicts, Queue } from "./review/queue.js";

const QUEUES = { card: "Payments", ponzi: "Contracts" };
const ORDERS = [["", "Oldest first"], ["newest", "Newest first"], ["risk", "Highest risk first"], ["amount", "Largest amount first"]];
const REFRESH_SECONDS = 5;
const PAGE_SIZE = 25;

function Filters({ signal, query }) {
  const set = (name) => (value) => amend(`review/${signal}`, { [name]: value });
  const hasAmounts = signal === "card";
  return html`
    <div class="inline">
      <${Select} label="Order" value=${query.order ?? ""} onValue=${set("order")}
        options=${ORDERS.filter(([order]) => hasAmounts || order !== "amount")} />
      <${CommittedField} label="Minimum risk %" type="number" min="0" max="100" step="any" value=${query.risk} onCommit=${set("risk")} />
      ${hasAmounts && html`
        <${CommittedField} label="Minimum amount" type="number" min="0" step="any" value=${query.amount} onCommit=${set("amount")} />`}
    </div>`;
}

function Payment({ item }) {
  const stored = useLoad(() => call("card/get-decision", { decision_id: item.decision_id }), [item.decision_id]);
  return html`<${PaymentContext} stored=${stored} />`;
}

function Item({ signal, desk, desk: { item, editor } }) {
  const link = html`<a href=${decisionHref(signal, item.decision_id)}>Open the decision</a>`;
  const facts = [when(item.request.time ?? item.decision_time), item.request.category, item.request.transaction_id];
  return html`
    <div class="item" aria-busy=${String(Boolean(desk.isMoving))}>
      <${Card} title=${SIGNALS[signal].title(item)} aside=${link}>
        <p class="faint subtitle">${facts.filter(Boolean).join(" · ")}</p>
        <${LabelControls} editor=${editor} showKeys disabled=${desk.isMoving}>
          <span class="row pushed">
            <button disabled=${!desk.back} onClick=${desk.back}>Back<kbd aria-hidden="true">k</kbd></button>
            <button class=${editor.standing && "primary"} onClick=${onFirstClick(desk.next)}>
              ${editor.standing || editor.isSaving ? "Next" : "Skip"}<kbd aria-hidden="true">j</kbd>
            </button>
          </span>
        <//>
        ${desk.heldBy && !editor.standing && html`<${Callout}>${desk.heldBy} has this one open too.<//>`}
        <${Answer} signal=${signal} request=${item.request} reply=${item.stored} />
      <//>
      ${signal === "card" && html`<${Payment} item=${item} />`}
    </div>`;
}

function NoItem({ desk, waiting }) {
  if (desk.error) return html`<button onClick=${desk.next}>Try again</button>`;
  if (desk.item === undefined) return html`<${Card}><${Spinner} /><//>`;
  return html`
    <${Card} title=${waiting > 0 ? "Colleagues have the rest" : "Nothing waits for review"}
      aside=${desk.back && html`<button onClick=${desk.back}>Back<kbd aria-hidden="true">k</kbd></button>`}>
      <${Note}>The next item that is free and passes the filters will appear here.<//>
    <//>`;
}

function Workspace({ signal, queue }) {
  const desk = useDesk(signal, queue);
  const pages = usePages((page_token) => call(`${signal}/list-reviews`, { ...queue, page_size: PAGE_SIZE, page_token }), [], REFRESH_SECONDS);
  const latest = useLoad(() => call(`${signal}/list-labelled-decisions`, { page_size: PAGE_SIZE }), [], REFRESH_SECONDS);
  const progress = useSettled(`${desk.item?.decision_id} ${desk.editor?.labels.length}`, 300);
  useEffect(() => [pages, latest].forEach((list) => list.data && list.reload()), [progress]);
  useKeys({
    ...Object.fromEntries(SIGNALS[signal].verdicts.map(({ key, label }) => [key, () => desk.edit((editor) => editor.give(label))])),
    u: () => desk.edit((editor) => editor.undo()),
    j: desk.next,
    k: desk.back,
  });
  return html`
    <div class="split sidebar">
      <div>
        <${Problem} error=${desk.error} />
        ${desk.item ? html`<${Item} signal=${signal} desk=${desk} />` : html`<${NoItem} desk=${desk} waiting=${pages.data?.total} />`}
      </div>
      <div>
        <${Queue} signal=${signal} pages=${pages} desk=${desk} />
        <${LatestVerdicts} signal=${signal} latest=${latest} desk=${desk} />
      </div>
    </div>`;
}

// A tab's title. It has no count while that is unknown, since a service that is down is not an empty queue.
function QueueTitle({ signal }) {
  const { data } = useLoad(() => call(`${signal}/list-reviews`, { page_size: 1 }), [signal], REFRESH_SECONDS);
  return html`${QUEUES[signal]}${data && ` (${count(data.total)})`}`;
}

export function Review({ tab, query }) {
  const signal = signalNamed(tab, Object.keys(QUEUES));
  const queue = {
    order: `REVIEW_ORDER_${(query.order ?? "oldest").toUpperCase()}`,
    min_risk: Number(query.risk ?? 0) / 100,
    min_amount: Number(query.amount ?? 0),
  };
  const tabs = Object.fromEntries(Object.entries(QUEUES).map(([name, title]) =>
    [name, name === signal ? title : html`<${QueueTitle} signal=${name} />`]));
  return html`
    <${Heading} title="Review">Give a verdict with F or G, and go to the next item with J. You can change or undo it at any time.<//>
    <div class="toolbar">
      <${Tabs} page="review" tabs=${tabs} current=${signal} />
      <${Filters} key=${signal} signal=${signal} query=${query} />
    </div>
    <${Workspace} key=${JSON.stringify([signal, queue])} signal=${signal} queue=${queue} />`;
}
