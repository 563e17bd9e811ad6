// Markets: a ticker's sentiment over time, and the stories behind each reading.

import { Card, Heading, Loaded, Note } from "../components/basics.js";
import { CommittedField, Select } from "../components/forms.js";
import { call } from "../lib/api.js";
import { count, dateDaysAgo, timeRange } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { amend } from "../lib/route.js";
import { html } from "../lib/view.js";
import { Adaptation } from "./markets/adaptation.js";
import { Chart } from "./markets/chart.js";
import { Stories } from "./markets/stories.js";

const INTERVALS = [["3600", "Hourly"], ["86400", "Daily"], ["604800", "Weekly"]];
const SERIES = [["revised", "Revised"], ["known", "Point in time"]];
const SERIES_NOTES = {
  revised: "Each story counts when it was published, so late stories change old readings.",
  known: "Each story counts when it became known, so a closed reading never changes.",
};
// In the URL, where an empty ticker would be left out.
const ALL_STORIES = "*";

// `view` holds every choice, and `versions` the models that are known to have scored stories.
function Controls({ view, tickers, versions, onChange }) {
  const chosen = (name) => ({ value: view[name], onValue: (value) => onChange({ [name]: value }) });
  // While a year is being typed, the field holds dates such as 0002-03-04, which `min` keeps from being sent.
  const date = (name) => ({ type: "date", min: "1970-01-01", required: true, value: view[name], onCommit: (value) => onChange({ [name]: value }) });
  const tickerOptions = new Map([
    [view.ticker, view.ticker],
    ...tickers.map(({ ticker, volume }) => [ticker, `${ticker} (${count(volume)})`]),
    [ALL_STORIES, "All stories"],
  ]);
  return html`
    <div class="card inline">
      <${Select} label="Ticker" options=${[...tickerOptions].sort()} ...${chosen("ticker")} />
      <${CommittedField} label="From" ...${date("from")} />
      <${CommittedField} label="To" ...${date("to")} />
      <${Select} label="Readings" options=${INTERVALS} ...${chosen("interval")} />
      <${Select} label="Series" options=${SERIES} ...${chosen("series")} />
      <${Select} label="Model" options=${[["", "As first scored"], ...versions.map((version) => [version, version])]} ...${chosen("model")} />
    </div>`;
}

function Index({ query, tickers }) {
  const defaults = { ticker: tickers[0]?.ticker ?? ALL_STORIES, from: dateDaysAgo(29), to: dateDaysAgo(0), interval: "86400", series: "revised", model: "" };
  const view = { ...defaults, ...query };
  const change = (fields) => amend("markets", { at: "", ...fields }, defaults);
  const series = { ticker: view.ticker.replace(ALL_STORIES, ""), revised: view.series === "revised", model_version: view.model };
  const range = timeRange(view.from, view.to);
  const asked = { ...series, ...range, interval: `${view.interval}s` };
  const index = useLoad(() => call("sentiment/get-index", asked), [asked]);
  const adaptation = useLoad(() => call("sentiment/get-adaptation"), []);
  // A rebuild is usually under the active model, which may have scored no story first.
  const active = useLoad(async () => (await call("sentiment/get-quality")).version, []);

  const readings = index.data?.readings ?? [];
  const scoredBy = new Set(readings.flatMap((reading) => reading.model_versions));
  const versions = [...new Set([...scoredBy, active.data, view.model])].filter(Boolean).sort();
  const selection = {
    readings,
    selected: readings.find((reading) => reading.start_time === view.at) ?? readings.at(-1),
    onSelect: (reading) => change({ at: reading.start_time }),
  };
  const chart = () => html`
    <${Chart} ...${selection} events=${adaptation.data?.events ?? []} start=${range.start_time} end=${range.end_time} />
    <${Note}>
      Click a point for its stories. ${SERIES_NOTES[view.series]} Dashed lines
      are <span class="warn">drift alarms</span> and <span class="good">adaptations</span>.
    <//>
    ${scoredBy.size > 1 && html`
      <${Note}>${scoredBy.size} models scored these stories. After <code>fourtell sentiment rebuild</code>, you can choose one for all of them.<//>`}`;
  const empty = () => html`<${Note}>There is no story in this range. <code>fourtell ingest</code> adds them.<//>`;
  return html`
    <${Controls} view=${view} tickers=${tickers} versions=${versions} onChange=${change} />
    <${Card} title="Sentiment toward ${series.ticker || "the whole market"}">
      <${Loaded} from=${index}>${readings.length > 0 ? chart : empty}<//>
    <//>
    ${selection.selected && html`<${Stories} series=${series} ...${selection} />`}
    <${Adaptation} state=${adaptation} />`;
}

export function Markets({ query }) {
  const listed = useLoad(() => call("sentiment/list-tickers"), []);
  return html`
    <${Heading} title="Markets">Sentiment for each ticker, from the stories that were ingested.<//>
    <${Loaded} from=${listed}>${({ tickers }) => html`<${Index} query=${query} tickers=${tickers} />`}<//>`;
}
