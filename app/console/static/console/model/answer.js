// Shows a row's prediction, how sure it is, and each column's part in it.

import { drawCharts, formatNear, formatNumber, formatPercent } from "../../charts.js";
import { heldOutScores } from "../catalogue.js";
import { block, count, element, hint, note, section } from "../dom.js";
import { problemNotice, warningNotice } from "../notices.js";

const MOST_CLASSES = 5;
const MOST_COLUMNS = 12;

/** The outcomes are settled promises: of the plain answer, the explained one and the one with quantiles. */
export function showAnswer({ headline, reasons }, card, values, [plain, explained, spread]) {
  if (plain.reason) {
    headline.replaceChildren(problemNotice(plain.reason));
    return;
  }
  const refusals = [explained, spread].filter(({ reason }) => reason).map(({ reason }) => reason.message);
  const format = card.classes ? formatPercent : (amount) => formatNear(amount, typicalMiss(card, amount));
  headline.replaceChildren(predictionCard(card, plain.value, spread.value, format));
  reasons.replaceChildren(
    warningNotice([...plain.value.warnings, ...refusals]),
    card.classes ? section("Probabilities", probabilityPlot(plain.value)) : "",
    explained.value ? explanationCard(explained.value, values, format) : "",
  );
  drawCharts(reasons);
}

/** It says how many digits matter. A model without a score gets plenty. */
function typicalMiss(card, amount) {
  return heldOutScores(card)[0].rmse || Math.abs(amount) / 1e5;
}

function predictionCard(card, { predictions: [prediction] }, spread, format) {
  return element(
    "section",
    { className: "card" },
    hint(`Predicted ${card.target ?? "label"}`, "h2"),
    element("p", { className: "prediction" }, card.classes ? String(prediction) : format(prediction)),
    spread && element("p", { className: "muted" }, describeInterval(card, spread.quantiles[0].map(format))),
  );
}

function describeInterval(card, [low, high]) {
  return card.algorithm === "bagged_loess"
    ? `90% of the curves lie between ${low} and ${high}.`
    : `90% interval: between ${low} and ${high}.`;
}

function probabilityPlot({ classes, probabilities: [shares] }) {
  const bars = classes.map((label, at) => ({ label: String(label), amount: shares[at] })).sort(bySize);
  return barPlot(bars.slice(0, MOST_CLASSES), { scale: "percent", span: [0, 1] }, "Probability");
}

function explanationCard(
  { classes, predictions: [prediction], explanations: [{ base, contributions }] },
  values,
  format,
) {
  const bars = Object.entries(contributions)
    .map(([name, amount]) => ({ label: `${name} = ${values.get(name) ?? "unknown"}`, amount }))
    .sort(bySize);
  const rest = bars.splice(MOST_COLUMNS);
  if (rest.length) bars.push({ label: count(rest.length, "other column"), amount: sumOf(rest) });
  const subject = classes ? `the probability of ${prediction}` : "the prediction";
  const course = `from a base of ${format(base)} to ${format(base + sumOf(bars))} here`;
  return section(
    "Why this answer",
    note(`How each column moves ${subject}, ${course}.`),
    barPlot(bars, { scale: classes ? "percent" : "numeric" }, "Moves it by"),
  );
}

const bySize = (a, b) => Math.abs(b.amount) - Math.abs(a.amount);

const sumOf = (bars) => bars.reduce((sum, { amount }) => sum + amount, 0);

function barPlot(bars, axis, name) {
  const series = [{ name, style: "bars", xs: bars.map(({ amount }) => amount), ys: [...bars.keys()] }];
  const ariaLabel = bars.map(({ label, amount }) => `${label}: ${formatNumber(amount)}`).join("; ");
  const canvas = element("canvas", { role: "img", ariaLabel });
  canvas.dataset.chart = JSON.stringify({ x: axis, y: { labels: bars.map(({ label }) => label) }, series });
  return block("plot", canvas);
}
