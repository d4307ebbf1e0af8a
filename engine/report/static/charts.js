// Draws the charts that report/charts.py describes. A report carries this file inline, so it imports nothing.

const N_COLOURS = 5;
const ROW_HEIGHT = 26;
const AXIS_HEIGHT = 70;
const PIXELS_PER_LETTER = 17; // of a chart's width, so that names take under half of it
const drawn = new Map();

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const isoText = (seconds) => new Date(seconds * 1000).toISOString();
const shorten = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

function sharedLength(first, second) {
  let length = 0;
  while (length < first.length && first[length] === second[length]) length++;
  return length;
}

/** Cuts a long label, but keeps the place where it parts from the label that is most like it. */
function shortenAmong(labels, index, length) {
  const text = labels[index];
  const parting = Math.max(0, ...labels.map((other) => (other === text ? 0 : sharedLength(text, other))));
  if (text.length <= length || parting < length - 1) return shorten(text, length);
  const head = Math.floor(length / 3);
  const start = Math.min(parting - 2, text.length - (length - head - 1));
  return `${text.slice(0, head)}…${shorten(text.slice(start), length - head - 1)}`;
}

export function formatNumber(value, digits = 4) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  const precision =
    size >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return value.toLocaleString("en", { ...precision, useGrouping: size >= 10_000 });
}

/** With digits enough to tell the value from others that lie within `spread` of it. */
export function formatNear(value, spread) {
  const needed = spread && value ? 3 + Math.ceil(Math.log10(Math.abs(value) / spread)) : 0;
  return formatNumber(value, Math.min(Math.max(needed, 5), 15));
}

export const formatPercent = (share) =>
  share > 0.999 && share < 1 ? ">99.9%" : `${formatNumber(share * 100, 3)}%`;

/** For AUC and R², where 1 would claim a model without fault. */
export const formatScore = (score) => (score > 0.999 && score < 1 ? ">0.999" : score.toFixed(3));

const FORMATS = {
  percent: formatPercent,
  date: (seconds) => isoText(seconds).slice(0, 10),
  datetime: (seconds) => isoText(seconds).slice(0, 16).replace("T", " "),
  time: (seconds) => isoText(seconds).slice(11, 16),
};

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 10 });
const formatTick = (value) =>
  Math.abs(value) >= 1e4 && Math.abs(value) < 1e15 ? COMPACT.format(value) : formatNumber(value, 12);
const formatOf = (axis) => FORMATS[axis.scale] ?? ((value) => formatNumber(value, 9));

const BARS = { type: "bar", indexAxis: "y", grouped: false, borderRadius: 3 };
const STYLES = {
  line: (hue) => ({
    showLine: true,
    borderColor: hue,
    backgroundColor: hue,
    borderWidth: 2.5,
    pointRadius: 0,
    pointStyle: "line",
  }),
  guide: () => ({ ...STYLES.line(colour("muted")), borderWidth: 1.25, borderDash: [5, 4] }),
  faint: () => ({ ...STYLES.line(`${colour("muted")}70`), borderWidth: 1 }),
  dots: (hue) => ({ backgroundColor: `${hue}66`, borderWidth: 0, pointRadius: 2.5 }),
  mark: (hue) => ({
    backgroundColor: hue,
    borderColor: colour("surface"),
    pointRadius: 6,
    pointHoverRadius: 7,
  }),
  bars: (hue) => ({
    ...BARS,
    barThickness: 16,
    backgroundColor: ({ raw }) => (raw?.x < 0 ? colour("series-1") : hue),
  }),
  whiskers: () => ({ ...BARS, barThickness: 2, backgroundColor: colour("ink") }),
};
const UNCOLOURED = ["guide", "faint", "whiskers"];

function datasetsOf(chart) {
  const coloured = chart.series.filter((series) => !UNCOLOURED.includes(series.style));
  return chart.series.map((series) => ({
    label: series.name,
    data: series.xs.map((x, at) => ({
      x: series.spreads ? [x - series.spreads[at], x + series.spreads[at]] : x,
      y: series.ys[at],
    })),
    clip: false,
    ...STYLES[series.style](colour(`series-${coloured.indexOf(series) % N_COLOURS}`)),
  }));
}

function scaleOfNumbers(axis) {
  // Round numbers of seconds are not round dates, so those ticks go from the first value to the last.
  const isInSeconds = ["date", "datetime", "time"].includes(axis.scale);
  return {
    bounds: isInSeconds ? "data" : "ticks",
    offset: false,
    type: axis.scale === "log" ? "logarithmic" : "linear",
    title: { display: Boolean(axis.title), text: shorten(axis.title ?? "", 40) },
    suggestedMin: axis.span?.[0],
    suggestedMax: axis.span?.[1],
    border: { display: false },
    grid: { color: colour("line"), tickColor: "transparent" },
    ticks: {
      callback: FORMATS[axis.scale] ?? formatTick,
      maxTicksLimit: 8,
      maxRotation: 0,
      autoSkipPadding: 14,
      count: isInSeconds ? 3 : undefined,
      precision: axis.scale === "count" ? 0 : undefined,
    },
  };
}

// A series has one point for each name, in order.
function scaleOfNames(labels) {
  function callback(index) {
    return shortenAmong(labels, index, Math.floor(this.chart.width / PIXELS_PER_LETTER));
  }
  return {
    type: "category",
    labels,
    offset: true,
    grid: { display: false },
    border: { display: false },
    ticks: { autoSkip: false, color: colour("ink"), callback },
  };
}

function legendOf(chart) {
  const names = chart.series.map((series) => series.name);
  return {
    display: names.length > 1 && chart.series.every((series) => series.style !== "bars"),
    position: "bottom",
    onClick: null,
    labels: {
      usePointStyle: true,
      boxHeight: 8,
      filter: (item) => names.indexOf(item.text) === item.datasetIndex,
    },
  };
}

function tooltipOf(chart) {
  const [formatX, formatY] = [formatOf(chart.x), formatOf(chart.y)];
  const title = ([{ raw }]) => (chart.y.labels ? chart.y.labels[raw.y] : formatX(raw.x));
  const value = (raw) => (chart.y.labels ? [raw.x].flat().map(formatX).join(" to ") : formatY(raw.y));
  return { callbacks: { title, label: ({ dataset, raw }) => `${dataset.label}: ${value(raw)}` } };
}

function paint(canvas, chart) {
  Chart.getChart(canvas)?.destroy();
  Chart.defaults.color = colour("muted");
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  const { labels } = chart.y;
  new Chart(canvas, {
    type: "scatter",
    data: { datasets: datasetsOf(chart) },
    options: {
      animation: false,
      maintainAspectRatio: false,
      indexAxis: labels ? "y" : "x",
      interaction: { mode: "nearest", intersect: false, axis: labels ? "y" : "xy" },
      scales: {
        x: scaleOfNumbers(chart.x),
        y: labels ? scaleOfNames(labels) : scaleOfNumbers(chart.y),
      },
      plugins: { legend: legendOf(chart), tooltip: tooltipOf(chart) },
    },
  });
}

function forgetRemovedCharts() {
  for (const canvas of drawn.keys()) {
    if (canvas.isConnected) continue;
    Chart.getChart(canvas).destroy();
    drawn.delete(canvas);
  }
}

function drawChart(canvas, chart) {
  forgetRemovedCharts();
  if (chart.y.labels)
    canvas.parentElement.style.minHeight = `${chart.y.labels.length * ROW_HEIGHT + AXIS_HEIGHT}px`;
  paint(canvas, chart);
  drawn.set(canvas, chart);
}

export function drawCharts(root) {
  for (const canvas of root.querySelectorAll("[data-chart]"))
    drawChart(canvas, JSON.parse(canvas.dataset.chart));
}

// A canvas does not follow the style sheet by itself.
function repaint() {
  forgetRemovedCharts();
  drawn.forEach((chart, canvas) => paint(canvas, chart));
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
// These come while the screen's colours still hold, so a class brings in those for paper.
for (const name of ["beforeprint", "afterprint"]) {
  addEventListener(name, () => {
    document.documentElement.classList.toggle("printing", name === "beforeprint");
    repaint();
  });
}
