// Cross-validates the methods on the table, and shows them best first.

import { formatNumber, formatPercent, formatScore } from "../../charts.js";
import { call } from "../api.js";
import { METHODS } from "../catalogue.js";
import { block, button, byId, note, section, statusLine, table } from "../dom.js";
import { warningNotice } from "../notices.js";

const NAMES = { ...METHODS, perceptron: "Perceptron", knn: "Nearest neighbours", naive_bayes: "Naive Bayes" };
const area = byId("comparison");
let comparing;

/** A comparison holds only for the table and the choices that it was made with. */
export function forgetComparison() {
  comparing?.abort();
  area.replaceChildren();
}

export async function compareMethods(form) {
  forgetComparison();
  const { signal } = (comparing = new AbortController());
  const status = statusLine("Comparing the methods…");
  const waiting = block("actions", status, button("Stop", forgetComparison));
  area.append(waiting);
  const comparison = await call("POST", "compare", { form, signal }).finally(() => waiting.remove());
  area.append(resultsOf(comparison));
  area.scrollIntoView({ block: "nearest" });
}

function resultsOf({ task, folds, held_out, results, warnings }) {
  const hasClasses = task === "classification";
  const merit = ({ auc, accuracy, rmse }) => auc ?? accuracy ?? -rmse;
  const cells = ({ auc, accuracy, rmse, std }) =>
    hasClasses
      ? [
          auc === undefined ? "n/a" : formatScore(auc),
          `${formatPercent(accuracy)} ±\u00a0${formatPercent(std)}`,
        ]
      : [`${formatNumber(rmse)} ±\u00a0${formatNumber(std, 2)}`];
  const rows = results
    .toSorted((a, b) => merit(b) - merit(a))
    .map((result) => [NAMES[result.algorithm] ?? result.algorithm.replaceAll("_", " "), ...cells(result)]);
  return section(
    "The methods on this table",
    note(
      `Best first, each with its default options. The mean of ${folds} folds of held-out ${held_out}, ± their standard deviation.`,
    ),
    warningNotice(warnings),
    table(["Method", ...(hasClasses ? ["AUC", "Accuracy"] : ["RMSE"])], rows),
  );
}
