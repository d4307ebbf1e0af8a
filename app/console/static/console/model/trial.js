// Tries one row on a model, again whenever a box changes.

import { call, Problem } from "../api.js";
import { block, button, element, note, submitButton } from "../dom.js";
import { showAnswer } from "./answer.js";
import { pasteBox } from "./pasting.js";
import { RowBoxes, rowOf } from "./row.js";

export const INTERVAL = [0.05, 0.95];
export const hasInterval = (card) => card.task === "regression" && Boolean(card.oob);

export async function showTrial(card, { panel }) {
  const boxes = new RowBoxes(card);
  const areas = {
    headline: element("div", { className: "headline", ariaLive: "polite" }),
    reasons: block("stack reasons"),
  };
  const state = () => JSON.stringify([[...rowOf(card)], boxes.incomplete()]);
  let shownState, latest;

  function withdraw(text) {
    areas.headline.replaceChildren(element("p", { className: "card muted" }, text));
    areas.reasons.replaceChildren();
    latest = shownState = undefined;
  }

  async function update() {
    withdraw("Predicting…");
    shownState = state();
    const values = rowOf(card);
    const asking = (latest = ask(card, values, boxes.incomplete()));
    const outcomes = await asking;
    if (asking === latest && panel.isConnected) showAnswer(areas, card, values, outcomes);
  }

  function replace(values) {
    boxes.replace(values);
    update();
  }

  const form = element(
    "form",
    { className: "card stack", noValidate: true },
    element("h2", {}, "The row"),
    note("Leading columns come first. Empty means unknown."),
    boxes.element,
    block(
      "actions",
      submitButton("Predict"),
      button("Clear", () => replace(new Map())),
    ),
    pasteBox(card, replace),
  );
  // A half-typed date fires neither `input` nor `change`.
  for (const name of ["input", "keyup"]) {
    boxes.element.addEventListener(
      name,
      () => shownState && state() !== shownState && withdraw("Press Enter to predict."),
    );
  }
  for (const name of ["change", "focusout"]) {
    boxes.element.addEventListener(name, () => panel.isConnected && state() !== shownState && update());
  }
  form.onsubmit = (event) => {
    event.preventDefault();
    update();
  };
  panel.append(areas.headline, block("trial", form, areas.reasons));
  await update();
}

async function ask(card, values, incomplete) {
  if (incomplete.length)
    return [{ reason: new Problem(`Complete or empty the box of ${incomplete.join(", ")}.`) }];
  const table = { model: card.id, columns: [...values.keys()], rows: [[...values.values()]] };
  const predict = (fields) => call("POST", "predict", { json: { ...table, ...fields } });
  const interval = hasInterval(card) && { quantiles: INTERVAL };
  // In one request if it can be, as each counts as traffic.
  const [whole] = await Promise.allSettled([predict({ explain: true, ...interval })]);
  if (whole.reason?.status !== 422) return [whole, whole, interval ? whole : {}];
  // A model may refuse to explain or to give an interval, and still predict.
  return Promise.allSettled([predict(), predict({ explain: true }), interval && predict(interval)]);
}
