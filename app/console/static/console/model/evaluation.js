// Scores a model on a labelled file, and judges it against another version on the same rows.

import { formatNumber, formatPercent, formatScore } from "../../charts.js";
import { call, modelPath } from "../api.js";
import { listVersions } from "../catalogue.js";
import { dropdown, field, note, section, table } from "../dom.js";
import { warningNotice } from "../notices.js";
import { cutoffSlider } from "./cutoff.js";
import { scoreCards } from "./scores.js";
import { sendingForm } from "./sending.js";

const VERDICTS = { better: "is better than", worse: "is worse than", unclear: "cannot be told from" };
const METRICS = { log_loss: "log loss", rmse: "RMSE" };

export async function showEvaluation(card, { panel }) {
  const rivals = (await listVersions())
    .filter(({ id, target, task }) => id !== card.id && target === card.target && task === card.task)
    .sort((a, b) => (b.name === card.name) - (a.name === card.name));
  const named = rivals.map(({ id, aliases }) => [id, aliases.length ? `${id} (${aliases.join(", ")})` : id]);
  const against = dropdown([["", "No other version"], ...named]);

  async function send(picker, signal) {
    const rival = against.value;
    const path = `${modelPath(card.id)}/evaluate?${new URLSearchParams(rival ? { against: rival } : {})}`;
    const found = await call("POST", path, { form: picker.form(), signal });
    return [
      found.comparison ? verdictOf(card.id, rival, found.comparison) : "",
      scoreCards([...scoresOf(found), ["Rows scored", found.n_rows.toLocaleString("en")]]),
      warningNotice(found.warnings),
      cutoffSlider(card, found, "this file"),
      found.per_class ? classesOf(found.per_class) : "",
    ];
  }

  const choices = [rivals.length && field("Compare with", against)];
  panel.append(
    note(
      `The file needs the column ${card.target ?? "of labels"}. Rows that the model learnt from would flatter it.`,
    ),
    sendingForm(card, {
      prompt: "Drop labelled rows here, or choose a file",
      action: "Evaluate",
      choices,
      send,
    }),
  );
}

function scoresOf({ accuracy, auc, log_loss, rmse, mae, r2, baseline }) {
  const guess = (format) => `A constant guess: ${format(baseline)}`;
  if (accuracy === undefined) {
    return [
      ["RMSE", formatNumber(rmse), guess(formatNumber)],
      ["MAE", formatNumber(mae)],
      ["R²", formatScore(r2)],
    ];
  }
  const ranking = auc === undefined ? [] : [["AUC", formatScore(auc)]];
  return [
    ...ranking,
    ["Accuracy", formatPercent(accuracy), guess(formatPercent)],
    ["Log loss", formatNumber(log_loss, 3)],
  ];
}

function verdictOf(id, rival, { metric, difference, low, high, verdict }) {
  const [gap, from, to] = [difference, low, high].map((amount) => formatNumber(amount, 3));
  return section(
    `${id} ${VERDICTS[verdict]} ${rival}`,
    note(
      `On the same rows, its ${METRICS[metric]} differs by ${gap} (95% interval: ${from} to ${to}). Below 0 is better.`,
    ),
  );
}

function classesOf(classes) {
  const share = (amount) => (amount === null ? "n/a" : formatPercent(amount));
  const rows = classes.map((own) => [
    String(own.label),
    own.n_rows.toLocaleString("en"),
    share(own.recall),
    share(own.precision),
  ]);
  return section("Recall and precision", table(["Class", "Rows", "Recall", "Precision"], rows));
}
