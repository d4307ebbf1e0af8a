// Tries one row on a model, again whenever a box changes.

import { showAnswer } from "./answer.js";
import { call } from "./api.js";
import { element, hint } from "./dom.js";
import { Row } from "./row.js";

const INTERVAL = [0.05, 0.95];

export async function showTrial(card, { panel }) {
  const [row, area] = [new Row(card), element("div", { className: "stack", ariaLive: "polite" })];
  let latest;

  async function update() {
    const values = new Map(row.values);
    const asking = (latest = ask(card, values));
    const outcomes = await asking;
    if (asking === latest && area.isConnected) showAnswer(area, card, values, outcomes);
  }

  const form = element(
    "form",
    { className: "card stack", onchange: update },
    element(
      "div",
      {},
      element("h2", {}, "The row"),
      hint("Leading columns come first. Empty means unknown."),
    ),
    row.element,
    element("button", { className: "primary" }, "Predict"),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    update();
  };
  panel.append(element("div", { className: "trial" }, form, area));
  await update();
}

// Apart, because a model may refuse to explain or to give an interval, and still predict.
function ask(card, values) {
  const table = { model: card.id, columns: [...values.keys()], rows: [[...values.values()]] };
  const predict = (fields) => call("POST", "predict", { json: { ...table, ...fields } });
  const hasInterval = card.task === "regression" && card.oob;
  return Promise.allSettled([
    predict(),
    predict({ explain: true }),
    hasInterval && predict({ quantiles: INTERVAL }),
  ]);
}
