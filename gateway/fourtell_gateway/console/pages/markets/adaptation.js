// What the adaptation worker has seen and done.

import { Badge, Card, Loaded, Note, Problem, Table } from "../../components/basics.js";
import { may, save } from "../../lib/api.js";
import { capitalised, when } from "../../lib/format.js";
import { useAction } from "../../lib/hooks.js";
import { html } from "../../lib/view.js";
import { EVENT_TONES } from "./chart.js";

const COLUMNS = [
  ["Time", ({ time }) => when(time)],
  ["Event", ({ kind }) => html`<${Badge} tone=${EVENT_TONES[kind]}>${capitalised(kind)}<//>`],
  ["Detail", ({ detail }) => capitalised(detail), "wide"],
];

// `state` is a `useLoad` of `get-adaptation`.
export function Adaptation({ state }) {
  const [freezing, frozen] = [useAction(), state.data?.frozen];
  const toggle = () => freezing.run(() =>
    save(`the ${frozen ? "resuming" : "freezing"} of updates`, "sentiment/set-adaptation", { frozen: !frozen }).then(state.reload));
  const controls = state.data && html`
    <span class="row">
      ${frozen && html`<${Badge} tone="warn">Frozen<//>`}
      ${may("admin") && html`<button class="small" onClick=${toggle}>${frozen ? "Resume updates" : "Freeze updates"}</button>`}
    </span>`;
  return html`
    <${Card} title="Drift and adaptation" aside=${controls}>
      <${Problem} error=${freezing.error} />
      <${Loaded} from=${state}>
        ${({ worker_time: lastRun, events }) => html`
          <${Note}>${lastRun ? `The worker last ran at ${when(lastRun)}.` : html`No worker has run. <code>fourtell adapt</code> starts one.`}<//>
          ${events.length > 0 && html`<${Table} rows=${events} columns=${COLUMNS} />`}`}
      <//>
    <//>`;
}
