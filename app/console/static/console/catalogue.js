// The versions that the service holds, and how one is put in a few words.

import { formatNumber, formatPercent } from "../charts.js";
import { call } from "./api.js";

export const METHODS = {
  random_forest: "Random forest",
  boosted_forest: "Boosted forest",
  cart: "Single tree",
  bagged_loess: "Smooth curve",
};

export async function listVersions(filter = {}) {
  const versions = [];
  for (let total = 1; versions.length < total;) {
    const page = await call("GET", `models?${new URLSearchParams({ ...filter, offset: versions.length })}`);
    versions.push(...page.models);
    total = page.total;
  }
  return versions;
}

/** The scores that the report leads with, and what their rows are called. */
export function heldOutScores({ task, forward, oob, pruning }) {
  if (forward && (forward.clearly_worse || !oob)) return [forward, "the latest rows"];
  if (oob) return [oob, "the out-of-bag rows"];
  if (pruning?.error === undefined) return [pruning?.validation ?? {}, "the pruning set"];
  const scores = task === "regression" ? { rmse: Math.sqrt(pruning.error) } : { accuracy: 1 - pruning.error };
  return [scores, "cross-validation"];
}

export function describeScore(version) {
  const [{ accuracy, rmse }] = heldOutScores(version);
  if (accuracy !== undefined) return `${formatPercent(accuracy)} right`;
  return rmse === undefined ? "" : `RMSE ${formatNumber(rmse)}`;
}

/** Tells the parts of the page that show models to ask for them again. */
export const announceChange = () => dispatchEvent(new Event("modelschange"));
