// Draws lines with Chart.js, in the theme's colours.

import { html } from "./dom.js";
import { clock, day, duration, moment, number } from "./format.js";
import { themeColor } from "./job_colors.js";

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;
const STEPS_MS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200].map(
  (seconds) => seconds * 1000,
);
const TICK_PIXELS = 100;
const FEW_POINTS = 60;

const roundStep = (least) =>
  STEPS_MS.find((each) => each >= least) ?? Math.ceil(least / DAY_MS) * DAY_MS;

const timeStep = (axis) =>
  roundStep((axis.max - axis.min) / Math.max(2, axis.chart.width / TICK_PIXELS));

// Chart.js has no time scale without a date library, so round times are picked here.
function placeTimeTicks(axis) {
  const step = timeStep(axis);
  const first = Math.ceil(axis.min / step);
  const length = Math.floor(axis.max / step) - first + 1;
  axis.ticks = Array.from({ length }, (_, index) => ({ value: (first + index) * step }));
}

function timeLabel(time) {
  if (this.max - this.min > 2 * DAY_MS) return day(time);
  return timeStep(this) < MINUTE_MS ? clock(time) : clock(time).slice(0, 5);
}

function verticalAxis(lines, { format, least }, ticks, grid) {
  if (!least) return { grid, ticks: { ...ticks, maxTicksLimit: 6 } };
  const top = Math.max(...lines.flatMap(({ points }) => points.map(({ y }) => y)));
  // Round numbers of seconds are not round numbers of minutes.
  const stepSize = format === duration && top > 60 ? roundStep((top * 1000) / 3) / 1000 : undefined;
  const callback = (y) => format(y);
  return {
    grid,
    min: 0,
    suggestedMax: least,
    ticks: { ...ticks, maxTicksLimit: 4, stepSize, callback },
  };
}

function horizontalAxis(lines, inOrder, ticks, grid) {
  const ends = lines.flatMap(({ points }) => [points[0].x, points.at(-1).x]);
  const max = Math.max(...ends);
  // A lone moment would otherwise get an axis that spans years.
  const min = Math.min(...ends, max - (inOrder ? 1 : STEPS_MS[0]));
  return {
    type: "linear",
    min,
    max,
    afterBuildTicks: inOrder ? undefined : placeTimeTicks,
    grid: { ...grid, display: false },
    ticks: {
      ...ticks,
      maxRotation: 0,
      precision: 0,
      callback: inOrder ? (place) => `#${place}` : timeLabel,
    },
  };
}

function optionsFor(lines, style) {
  const { format, least, inOrder } = style;
  const ticks = { color: themeColor("muted"), padding: 6 };
  const grid = { color: themeColor("line"), drawBorder: false, drawTicks: false };
  const callbacks = {
    title: ([{ raw }]) => moment(raw.time ?? raw.x),
    label: ({ dataset, raw }) => ` ${dataset.label}: ${raw.y === null ? "–" : format(raw.y)}`,
  };
  return {
    animation: false,
    maintainAspectRatio: false,
    parsing: false,
    layout: { padding: { right: 14 } },
    interaction: { mode: least ? "index" : "nearest", intersect: false },
    scales: {
      x: horizontalAxis(lines, inOrder, ticks, grid),
      y: verticalAxis(lines, style, ticks, grid),
    },
    plugins: { legend: { display: false }, tooltip: { callbacks } },
  };
}

// A point between two gaps has no line to show it.
function radiusOf(points, marked) {
  const isGap = (index) => (points[index]?.y ?? null) === null;
  return points.map((_, index) => (marked ? 2 : isGap(index - 1) && isGap(index + 1) ? 1.5 : 0));
}

function draw(canvas, lines, style) {
  Chart.defaults.font.family = getComputedStyle(canvas).fontFamily;
  Chart.defaults.font.size = 11;
  const options = optionsFor(lines, style);
  const chart = Chart.getChart(canvas) ?? new Chart(canvas, { type: "line", options });
  chart.options = options;
  // Reusing a dataset keeps its tooltip in place.
  chart.data.datasets = lines.map(({ label, color, points }, index) =>
    Object.assign(chart.data.datasets[index] ?? {}, {
      label,
      data: points,
      borderColor: color,
      backgroundColor: color,
      borderWidth: style.least ? 1.5 : 2,
      borderJoinStyle: "round",
      pointRadius: radiusOf(points, !style.least && points.length <= FEW_POINTS),
      clip: 6,
    }),
  );
  chart.update();
}

// A line is {label, color, points}, and a point {x, y}, where a null y is a gap. x is a time or,
// with `inOrder`, a place, and the point then has its `time` too. With `least`, the lines share
// their times, and the vertical axis runs from zero to at least that.
export function lineChart(label, lines, { format = number, least, inOrder }) {
  const ondraw = (canvas) => draw(canvas, lines, { format, least, inOrder });
  return html(
    "div",
    { class: "plot" },
    html("canvas", { role: "img", "aria-label": label, ondraw }),
  );
}

// Chart.js keeps a chart whose canvas has left the page.
export function releaseCharts() {
  for (const chart of Object.values(Chart.instances)) {
    if (!chart.canvas.isConnected) chart.destroy();
  }
}
