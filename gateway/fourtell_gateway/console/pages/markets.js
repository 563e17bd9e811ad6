import { call, isAdmin } from "../api.js";
import { badge, card, faint, h, heading, loadInto, signed, svg, table, when } from "../dom.js";

const [HOUR, DAY] = [3_600_000, 86_400_000];
// The length of a reading, and how many are shown.
const RANGES = { "30 days, daily": [DAY, 30], "3 days, hourly": [HOUR, 72], "1 year, daily": [DAY, 365], "10 years, weekly": [7 * DAY, 522] };
const EVENT_TONES = { alarm: "warn", promoted: "good" };

function chart(readings, events, start, end, step, width) {
  const [left, top, bottom, floor] = [34, 12, 232, 300];
  const x = (time) => left + ((time - start) / (end - start)) * (width - left - 6);
  const y = (score) => top + ((1 - Math.max(-1, Math.min(1, score))) / 2) * (bottom - top);
  const thickness = Math.max(1, (x(start + step) - left) * 0.7);
  const most = Math.max(...readings.map(({ volume }) => volume));
  const points = readings.map((reading) => ({ ...reading, time: Date.parse(reading.start_time), at: x(Date.parse(reading.start_time) + step / 2) }));
  // The line breaks where there were no stories.
  const line = points.map((point, at) => `${points[at - 1]?.time === point.time - step ? "L" : "M"}${point.at} ${y(point.mean_score)}`);
  const ticks = width < 600 ? [0, 0.5, 1] : [0, 0.25, 0.5, 0.75, 1];
  return svg("svg", { viewBox: `0 0 ${width} 322`, role: "img", class: "plain", "aria-label": "Mean score and volume over time" },
    [-1, -0.5, 0, 0.5, 1].map((score) => [
      svg("path", { class: "grid", d: `M${left} ${y(score)}H${width}` }),
      svg("text", { x: left - 6, y: y(score) + 4, "text-anchor": "end" }, String(score)),
    ]),
    ticks.map((share) => {
      const time = start + share * (end - start);
      const anchor = share === 0 ? "start" : share === 1 ? "end" : "middle";
      return svg("text", { x: x(time), y: 318, "text-anchor": anchor }, new Date(time).toISOString().slice(step < DAY ? 5 : 0, step < DAY ? 16 : 10).replace("T", " "));
    }),
    svg("text", { x: left - 6, y: floor - 44, "text-anchor": "end" }, String(most)),
    points.map(({ at, mean_score: mean, spread, volume, start_time }) => svg("g", {},
      svg("title", {}, `${when(start_time)}: ${signed(mean)} from ${volume} stories`),
      svg("rect", { class: "soft", x: at - thickness / 6, width: thickness / 3, y: y(mean + spread), height: y(mean - spread) - y(mean + spread) }),
      svg("rect", { class: "soft", x: at - thickness / 2, width: thickness, y: floor - (50 * volume) / most, height: (50 * volume) / most }),
      svg("circle", { class: "fill", cx: at, cy: y(mean), r: Math.min(3, 1 + thickness / 4) }))),
    svg("path", { class: "stroke", d: line.join("") }),
    events.filter(({ kind, time }) => kind in EVENT_TONES && Date.parse(time) >= start).map(({ kind, time, detail }) =>
      svg("path", { class: `stroke dashed ${EVENT_TONES[kind]}`, d: `M${x(Date.parse(time))} ${top}V${floor}` }, svg("title", {}, `${kind}: ${detail}`))));
}

function adaptation(state, refresh) {
  const toggle = () => refresh(() => call("sentiment/set-adaptation", { frozen: !state.frozen }));
  return card("Drift and adaptation",
    h("div", { class: "row examples" },
      h("span", { class: "faint" }, state.worker_time ? `The worker last ran at ${when(state.worker_time)}.` : "No worker has run. Start one with “fourtell adapt”."),
      state.frozen && badge("Frozen", "warn"),
      isAdmin() && h("button", { class: "small", onclick: toggle }, state.frozen ? "Resume updates" : "Freeze updates")),
    state.events.length > 0 &&
      table(["Time", "Event", "Detail"], state.events.map(({ time, kind, detail }) => [when(time), badge(kind, EVENT_TONES[kind] ?? "plain"), detail])));
}

export default async function markets() {
  const { tickers } = await call("sentiment/list-tickers");
  const content = h("div");
  const ticker = h("select", { onchange: () => refresh() },
    tickers.map((each) => h("option", { value: each.ticker }, `${each.ticker} (${each.volume})`)),
    h("option", { value: "" }, "All stories"));
  const range = h("select", { onchange: () => refresh() }, Object.keys(RANGES).map((name) => h("option", {}, name)));

  const refresh = (before = async () => {}) => loadInto(content, async () => {
    await before();
    const [step, count] = RANGES[range.value];
    // Weeks start on Monday, and 1 January 1970 was a Thursday.
    const origin = step === 7 * DAY ? 4 * DAY : 0;
    const end = origin + Math.ceil((Date.now() - origin) / step) * step;
    const start = end - step * count;
    const asked = { ticker: ticker.value, interval: `${step / 1000}s`, revised: true, start_time: new Date(start).toISOString() };
    const [{ readings }, state] = await Promise.all([call("sentiment/get-index", asked), call("sentiment/get-adaptation")]);
    const versions = new Set(readings.flatMap((reading) => reading.model_versions));
    return [
      card(`Mood on ${ticker.value || "all stories"}`, readings.length
        ? [
          chart(readings, state.events, start, end, step, Math.min(1060, innerWidth - 70)),
          faint("The mean score, weighted by relevance, with its spread, above the number of stories. This is the revised series: each story counts when it was published. Dashed lines are ",
            h("span", { class: "warn" }, "drift alarms"), " and ", h("span", { class: "good" }, "adaptations"), "."),
          versions.size > 1 && faint(`${versions.size} models scored these stories. “fourtell sentiment rebuild” gives a series under one.`),
        ]
        : faint("No stories in this range. “fourtell ingest” adds them.")),
      adaptation(state, refresh),
    ];
  });
  await refresh();

  return [
    heading("Markets", "Sentiment per ticker, from the stories that were ingested."),
    h("div", { class: "card inline" }, h("label", {}, "Ticker", ticker), h("label", {}, "Range", range)),
    content,
  ];
}
