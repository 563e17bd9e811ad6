// Models: what serves, how it is doing, and what could take its place.

import { Bars, Callout, Card, Heading, Loaded, Note, Notes, Table, Tabs } from "../components/basics.js";
import { call, may } from "../lib/api.js";
import { count, percent } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { SIGNAL_TABS, signalNamed, verdictFor } from "../lib/signals.js";
import { html } from "../lib/view.js";
import { Versions } from "./models/versions.js";

// Quality is measured over thousands of decisions, so it is asked for less often than the registry.
const REGISTRY_SECONDS = 3;
const QUALITY_SECONDS = 30;
const DRIFTS_SHOWN = 8;

// `replicas` maps each version to the number of replicas that answer with it.
function Serving({ active, replicas }) {
  const serving = Object.entries(replicas).filter(([, number]) => number > 0);
  return html`
    <${Card} title="Serving now">
      ${serving.map(([version, number]) => html`
        <div class="row"><code class="figure">${version}</code><span class="faint">on ${count(number, "replica")}</span></div>`)}
      ${serving.length === 0 && html`<${Callout}>No replica has reported in the last few seconds.<//>`}
      ${serving.some(([version]) => version !== active) && html`
        <${Callout}>
          The active model is <code>${active}</code>, but not every replica serves it. If that lasts for more than a
          few seconds, a replica has failed to load it, and its log says why.
        <//>`}
    <//>`;
}

function Quality({ signal, version, labelled, classes, notes }) {
  const columns = [
    ["Class", ({ label }) => verdictFor(signal, label).name],
    ["Labels", ({ rows }) => count(rows), "number"],
    ["Precision", ({ precision }) => percent(precision), "number"],
    ["Recall", ({ recall }) => percent(recall), "number"],
  ];
  return html`
    <${Card} title="Live quality">
      <${Note}>The active model, <code>${version}</code>, has ${count(labelled, "labelled decision")}.<//>
      ${labelled > 0 && html`<${Table} rows=${classes} columns=${columns} />`}
      <${Notes} texts=${notes} />
    <//>`;
}

function Drift({ decisions, drift, no_drift: noDrift }) {
  const rows = drift.slice(0, DRIFTS_SHOWN).map(({ name, psi }) =>
    ({ label: name, size: psi, text: psi.toFixed(2), tone: psi > 0.25 ? "bad" : psi > 0.1 ? "warn" : "good" }));
  return html`
    <${Card} title="Drift">
      <${Note}>
        ${noDrift ?? `The population stability index of its latest ${count(decisions, "decision")}, against training. Above 0.25 is a real change.`}
      <//>
      <${Bars} rows=${rows} full=${Math.max(0.5, drift[0]?.psi ?? 0)} />
    <//>`;
}

function SignalModels({ signal }) {
  const registry = useLoad(() => (may("admin") ? call(`${signal}/list-models`) : null), [], REGISTRY_SECONDS);
  const models = registry.data?.models;
  const active = models?.find(({ role }) => role === "active")?.model.version;
  // An admin's page waits for the registry, and measures again when the active model changes.
  const isKnown = registry.data !== undefined;
  const quality = useLoad(() => (isKnown ? call(`${signal}/get-quality`) : undefined), [isKnown, active], QUALITY_SECONDS);
  const serving = models
    ? { active, replicas: Object.fromEntries(models.map(({ model, replicas }) => [model.version, replicas])) }
    : quality.data && { active: quality.data.version, replicas: quality.data.replicas };
  return html`
    <${Loaded} from=${registry}>
      ${(listed) => html`
        ${serving && html`<${Serving} ...${serving} />`}
        <div>
          <${Loaded} from=${quality}>
            ${(measured) => html`<div class="split even"><${Quality} signal=${signal} ...${measured} /><${Drift} ...${measured} /></div>`}
          <//>
        </div>
        ${listed
          ? html`<${Versions} signal=${signal} ...${listed} onChange=${registry.reload} />`
          : html`<${Note}>Sign in with an admin key to see every version, and to promote or roll back.<//>`}`}
    <//>`;
}

export function Models({ tab }) {
  const signal = signalNamed(tab);
  return html`
    <${Heading} title="Models">What serves, how it is doing, and what could take its place.<//>
    <${Tabs} page="models" tabs=${SIGNAL_TABS} current=${signal} />
    <${SignalModels} key=${signal} signal=${signal} />`;
}
