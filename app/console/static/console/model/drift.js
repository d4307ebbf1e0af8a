// Whether the rows that a model is asked about still look like those that it learnt from.

import { formatNumber, formatPercent } from "../../charts.js";
import { call, modelPath } from "../api.js";
import { alertArea, badges, block, count, dropdown, field, note, section, table } from "../dom.js";
import { attempt, warningNotice } from "../notices.js";
import { scoreCards } from "./scores.js";
import { sendingForm } from "./sending.js";

const DAY = 86_400_000;
const PERIODS = [
  ["", "All"],
  [1, "The last day"],
  [7, "The last 7 days"],
  [30, "The last 30 days"],
];
const REASONS = { distribution: "shifted", missing: "missing values", unseen: "new categories" };
const MOST_COLUMNS = 40;

export async function showDrift(card, { panel }) {
  const path = `${modelPath(card.id)}/drift`;
  const [period, notice, traffic] = [dropdown(PERIODS), alertArea(), block("stack")];

  async function showTraffic() {
    const days = period.value;
    traffic.replaceChildren();
    const query = new URLSearchParams(days ? { since: new Date(Date.now() - days * DAY).toISOString() } : {});
    const drift = await call("GET", `${path}?${query}`);
    if (days !== period.value) return;
    traffic.replaceChildren(
      ...(drift.n_rows ? partsOf(drift) : [note("This version has answered no rows in that time.")]),
    );
  }

  period.onchange = () => attempt(notice, showTraffic);
  const send = async (picker, signal) => partsOf(await call("POST", path, { form: picker.form(), signal }));
  panel.append(
    field("Rows that this version has answered", period),
    notice,
    traffic,
    sendingForm(card, {
      prompt: "Or drop a table here, to check that instead",
      action: "Check for drift",
      send,
    }),
  );
  await period.onchange();
}

function partsOf({ n_rows, drifted, expected_accuracy, columns, predictions, warnings }) {
  const distance = (amount) => amount.toFixed(2);
  const scores = [
    ["Rows", n_rows.toLocaleString("en")],
    expected_accuracy !== null && [
      "Expected accuracy",
      formatPercent(expected_accuracy),
      "By the model's own probabilities",
    ],
    predictions.distance !== null && ["Distance of the predictions", distance(predictions.distance)],
  ];
  const rows = columns
    .slice(0, MOST_COLUMNS)
    .map((column) => [
      [`${column.name} `, ...badges(column.reasons.map((reason) => REASONS[reason]))],
      distance(column.distance),
      [formatPercent(column.missing), note(`${formatPercent(column.training_missing)} in training`)],
    ]);
  const cut =
    columns.length > rows.length
      ? ` Shown are the first ${rows.length} of ${formatNumber(columns.length)}.`
      : "";
  return [
    scoreCards(scores.filter(Boolean)),
    warningNotice(warnings),
    section(
      drifted.length ? `Drift in ${count(drifted.length, "column")}` : "No drift was found",
      note(`The distance is the largest share of rows that has moved since training, from 0 to 1.${cut}`),
      table(["Column", "Distance", "Missing"], rows),
    ),
  ];
}
