// The index as a chart: the mean score above the number of stories, with alarms and adaptations as dashed lines.

import { signed } from "../../lib/format.js";
import { useEvent, useLatest } from "../../lib/hooks.js";
import { html, useLayoutEffect, useRef, useState } from "../../lib/view.js";

const { uPlot } = window;
const HEIGHT = 340;
const DARK = matchMedia("(prefers-color-scheme: dark)");
export const EVENT_TONES = { alarm: "warn", promoted: "good" };

const seconds = (time) => Date.parse(time) / 1000;

// A canvas cannot read the style sheet's variables, so each is resolved on an element.
function colourOf(element, name) {
  element.style.color = `var(--${name})`;
  const colour = getComputedStyle(element).color;
  element.style.color = "";
  return colour;
}

// One entry for each point on the time axis. An interval without stories gets an empty one, so the line breaks there.
function pointsOf(readings) {
  return readings.flatMap((reading, position) => {
    const point = { time: seconds(reading.start_time), reading };
    const next = readings[position + 1];
    return next && next.start_time !== reading.end_time ? [point, { time: seconds(reading.end_time) }] : [point];
  });
}

function drawLine(plot, time, colour, dashes) {
  const [{ ctx, bbox }, x] = [plot, plot.valToPos(time, "x", true)];
  if (x < bbox.left || x > bbox.left + bbox.width) return;
  ctx.save();
  Object.assign(ctx, { strokeStyle: colour, lineWidth: 1.5 * devicePixelRatio }).setLineDash(dashes);
  ctx.stroke(new Path2D(`M${x} ${bbox.top}v${bbox.height}`));
  ctx.restore();
}

function options(element, range, drawMarks) {
  const [accent, faint, line] = ["accent", "faint", "line"].map((name) => colourOf(element, name));
  const axis = { stroke: faint, grid: { stroke: line, width: 1 }, ticks: { show: false } };
  const score = (_, value) => (value === null ? "–" : signed(value));
  return {
    width: element.clientWidth,
    height: HEIGHT,
    tzDate: (time) => uPlot.tzDate(new Date(time * 1000), "UTC"),
    cursor: { y: false, drag: { x: false } },
    scales: {
      x: { range },
      // The space below −1 is the volume's.
      y: { range: [-1.6, 1.05] },
      volume: { range: (_, least, most) => [0, most * 5] },
    },
    axes: [
      { ...axis, grid: { show: false }, space: 80, values: [[86_400, "{MMM} {D}", "\n{YYYY}"], [1, "{HH}:{mm}", "\n{MMM} {D}", null, "\n{MMM} {D}", null, "\n{MMM} {D}"]] },
      { ...axis, size: 40, splits: [-1, -0.5, 0, 0.5, 1] },
    ],
    series: [
      { label: "From (UTC)", value: "{YYYY}-{MM}-{DD} {HH}:{mm}" },
      { label: "Mean score", stroke: accent, width: 2, value: score, points: { show: true, size: 5, fill: accent } },
      { label: "Stories", scale: "volume", fill: line, paths: uPlot.paths.bars({ size: [0.7, 24] }), points: { show: false } },
    ],
    hooks: { draw: [drawMarks] },
  };
}

// `start` and `end` are the range that was asked for. `onSelect` is given the reading that is clicked.
export function Chart({ readings, events, start, end, selected, onSelect }) {
  const [element, plot] = [useRef(), useRef()];
  const [theme, setTheme] = useState();
  const latest = useLatest({ events, selected, onSelect });
  useEvent(window, "themechange", () => setTheme({}));
  useEvent(DARK, "change", () => setTheme({}));
  useEvent(window, "resize", () => plot.current.setSize({ width: element.current.clientWidth, height: HEIGHT }));

  function drawMarks(drawn) {
    const { events, selected } = latest.current;
    for (const { kind, time } of events.filter(({ kind }) => kind in EVENT_TONES)) {
      drawLine(drawn, seconds(time), colourOf(element.current, EVENT_TONES[kind]), [5, 5]);
    }
    drawLine(drawn, seconds(selected.start_time), colourOf(element.current, "faint"), []);
  }

  useLayoutEffect(() => {
    const points = pointsOf(readings);
    const data = [points.map(({ time }) => time), ...["mean_score", "volume"].map((name) => points.map(({ reading }) => reading?.[name] ?? null))];
    const halfInterval = (seconds(readings[0].end_time) - points[0].time) / 2;
    const range = [Math.min(seconds(start), points[0].time) - halfInterval, seconds(end)];
    const drawn = (plot.current = new uPlot(options(element.current, range, drawMarks), data, element.current));
    drawn.over.addEventListener("click", ({ offsetX }) => {
      const distance = (reading) => Math.abs(seconds(reading.start_time) - drawn.posToVal(offsetX, "x"));
      latest.current.onSelect(readings.reduce((nearest, reading) => (distance(reading) < distance(nearest) ? reading : nearest)));
    });
    return () => drawn.destroy();
  }, [readings, theme]);
  useLayoutEffect(() => plot.current.redraw(false), [events, selected]);

  return html`<div class="chart" ref=${element} role="img" aria-label="The mean score and the number of stories, over time" />`;
}
