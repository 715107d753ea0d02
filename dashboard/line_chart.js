// Draws lines over time with Chart.js, in the theme's colours.

import { clock, day, moment, number } from "./format.js";
import { themeColor } from "./job_colors.js";

const DAY_MS = 86_400_000;
const STEPS_MS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200].map(
  (seconds) => seconds * 1000,
);
const TICK_PIXELS = 120;
const FEW_POINTS = 60;

// Chart.js has no time scale without a date library, so round times are picked here.
function placeTimeTicks(axis) {
  const least = (axis.max - axis.min) / Math.max(2, axis.chart.width / TICK_PIXELS);
  const step = STEPS_MS.find((each) => each >= least) ?? Math.ceil(least / DAY_MS) * DAY_MS;
  const first = Math.ceil(axis.min / step);
  const length = Math.floor(axis.max / step) - first + 1;
  axis.ticks = Array.from({ length }, (_, index) => ({ value: (first + index) * step }));
}

function timeLabel(time) {
  return this.max - this.min > 2 * DAY_MS ? day(time) : clock(time);
}

function create(canvas) {
  Chart.defaults.font.family = getComputedStyle(canvas).fontFamily;
  Chart.defaults.font.size = 11;
  const color = () => themeColor("muted");
  const grid = { color: () => themeColor("line"), drawBorder: false, drawTicks: false };
  return new Chart(canvas, {
    type: "line",
    options: {
      animation: false,
      maintainAspectRatio: false,
      parsing: false,
      interaction: { mode: "nearest", intersect: false },
      scales: {
        x: {
          type: "linear",
          bounds: "data",
          afterBuildTicks: placeTimeTicks,
          grid: { ...grid, display: false },
          ticks: { color, padding: 8, maxRotation: 0, callback: timeLabel },
        },
        y: { grid, grace: "5%", ticks: { color, padding: 8, maxTicksLimit: 6 } },
      },
      plugins: {
        legend: { display: false },
        tooltip: {
          callbacks: {
            title: ([point]) => moment(point.parsed.x),
            label: ({ dataset, parsed }) => ` ${dataset.label}: ${number(parsed.y)}`,
          },
        },
      },
    },
  });
}

// A line is {label, color, points}, and a point {x, y}.
export function drawLines(canvas, lines) {
  const chart = Chart.getChart(canvas) ?? create(canvas);
  // Reusing a dataset keeps its tooltip in place.
  chart.data.datasets = lines.map(({ label, color, points }, index) =>
    Object.assign(chart.data.datasets[index] ?? {}, {
      label,
      data: points,
      borderColor: color,
      backgroundColor: color,
      borderWidth: 2,
      borderJoinStyle: "round",
      pointRadius: points.length <= FEW_POINTS ? 2 : 0,
      clip: 6,
    }),
  );
  // A lone moment would otherwise get an axis that spans years.
  const times = lines.flatMap(({ points }) => [points[0].x, points.at(-1).x]);
  chart.options.scales.x.min = Math.min(...times, Math.max(...times) - STEPS_MS[0]);
  chart.options.scales.x.max = Math.max(...times);
  chart.update();
}
