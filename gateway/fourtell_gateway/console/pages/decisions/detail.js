// One decision: its answer, labels, input, features and timings, and whether it can be reproduced.

import { Answer } from "../../components/answer.js";
import { Badge, Bars, Card, Facts, Loaded, Note, Problem, Table } from "../../components/basics.js";
import { LabelControls, LabelLine } from "../../components/labels.js";
import { PaymentContext } from "../../components/payment-context.js";
import { call, session } from "../../lib/api.js";
import { when, whenExactly } from "../../lib/format.js";
import { useLoad } from "../../lib/hooks.js";
import { useLabelEditor } from "../../lib/labels.js";
import { SIGNALS } from "../../lib/signals.js";
import { html, useEffect } from "../../lib/view.js";

const milliseconds = (number) => `${number.toFixed(2)} ms`;

function inputFacts(request) {
  const flat = Object.entries(request).flatMap(([name, value]) =>
    (value?.constructor === Object ? Object.entries(value).map(([key, inner]) => [`${name}.${key}`, String(inner)]) : [[name, value]]));
  return flat.filter(([, value]) => value !== false).map(([name, value]) => [name, Array.isArray(value) ? value.join("\n") : String(value)]).sort();
}

function TraceLink({ traceId }) {
  const [url, id] = [session.account.trace_url.replace("{trace_id}", traceId), html`<code>${traceId}</code>`];
  return url ? html`<a href=${url} target="_blank" rel="noreferrer">${id}</a>` : id;
}

function Reproduction({ identical, differences, replayed, note }) {
  if (replayed.error) return html`<p><${Badge} tone="warn">Could not be replayed<//></p><${Note}>${replayed.error.message}<//>`;
  if (!identical) return html`<p><${Badge} tone="bad">Not reproduced<//></p><${Note}>The replay differs in ${differences.join(", ")}. ${note}<//>`;
  return html`
    <p><${Badge} tone="good">The old answer was reproduced<//></p>
    <${Note}>The replay used the model, features and policy of that moment. The same input may get another answer today. ${note}<//>`;
}

function Stages({ stages }) {
  const total = Object.values(stages).reduce((sum, ms) => sum + ms, 0);
  const rows = Object.entries(stages).map(([label, size]) => ({ label, size, text: milliseconds(size) }));
  return html`
    <${Card} title="Timings" aside=${html`<span class="faint">${milliseconds(total)} in all</span>`}>
      <${Bars} rows=${rows.sort((first, second) => second.size - first.size)} full=${total} />
      <${Note}>These are the stages of its whole batch in the service, up to the moment when it was stored.<//>
    <//>`;
}

const Features = ({ features }) => html`
  <${Card} title="Features">
    <${Table} rows=${Object.entries(features).sort()} columns=${[["Name", ([name]) => name], ["Value", ([, value]) => Number(value.toPrecision(6)), "number"]]} />
  <//>`;

const Withdrawn = ({ signal, withdrawals }) => withdrawals.length > 0 && html`
  <h3>Withdrawn</h3>
  <ul class="bare">
    ${withdrawals.map(({ label, withdraw_time }) => html`<${LabelLine} signal=${signal} label=${label}>, withdrawn ${when(withdraw_time)}<//>`)}
  </ul>`;

export function DecisionDetail({ signal, decision, decision: { decision_id, request, stored } }) {
  const editor = useLabelEditor(signal, decision);
  const replay = useLoad(async () => (await call(`${signal}/replay`, { decision_id })).decisions[0], [decision_id]);
  // An approval's reasons are not stored, so the service works them out when asked.
  const payment = useLoad(() => (signal === "card" ? call("card/get-decision", { decision_id }) : null), [decision_id]);
  useEffect(() => void (replay.data && replay.reload()), [editor.labels]);
  const details = replay.data?.details ?? {};
  const record = [
    ["Decision", html`<code>${decision_id}</code>`],
    ["Made", whenExactly(decision.decision_time)],
    ["Model", html`${stored.model.name} <code>${stored.model.version}</code>`],
    ["Run by", details.inference],
    ["Policy", details.policy_version === 0 ? "built in" : details.policy_version && `version ${details.policy_version}`],
    ["Trace", html`<${TraceLink} traceId=${stored.trace_id} />`],
  ];
  return html`
    <div class="split even">
      <div>
        <${Card} title=${request.text ? "Answer" : SIGNALS[signal].title(decision)}>
          <${Answer} signal=${signal} request=${request} reply=${payment.data?.decision ?? stored} />
          <${Problem} error=${payment.error} />
        <//>
        <${Card} title="Labels">
          <${LabelControls} editor=${editor} />
          <${Withdrawn} signal=${signal} withdrawals=${replay.data?.withdrawn_labels ?? []} />
        <//>
        <${Card} title="Input"><${Facts} pairs=${inputFacts(request)} /><//>
        ${signal === "card" && html`<${PaymentContext} stored=${payment} />`}
      </div>
      <div>
        <${Card} title="Record">
          <${Facts} pairs=${record} />
          <${Loaded} from=${replay}>${(replayed) => html`<${Reproduction} ...${replayed} />`}<//>
        <//>
        ${details.stage_ms && html`<${Stages} stages=${details.stage_ms} />`}
        ${Object.keys(details.features ?? {}).length > 0 && html`<${Features} features=${details.features} />`}
      </div>
    </div>`;
}
