// The list of models at the side, and how a version's score is put in a few words.

import { formatNumber, formatPercent } from "../charts.js";
import { call } from "./api.js";
import { byId, count, element, hint } from "./dom.js";
import { linkTo } from "./links.js";

export const METHODS = {
  random_forest: "Forest",
  boosted_forest: "Boosted",
  cart: "Tree",
  bagged_loess: "LOESS",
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

export function describeScore({ oob }) {
  if (oob?.accuracy !== undefined) return `${formatPercent(oob.accuracy)} right`;
  return oob?.rmse === undefined ? "" : `RMSE ${formatNumber(oob.rmse)}`;
}

export async function showLibrary(currentName) {
  const byName = Map.groupBy(await listVersions(), ({ name }) => name);
  const links = [...byName].map(([name, versions]) => {
    const newest = versions.at(-1);
    const facts = hint(`${METHODS[newest.algorithm]} · ${count(versions.length, "version")}`);
    return element("a", { href: linkTo(newest.id), ariaCurrent: name === currentName }, name, facts);
  });
  byId("library").replaceChildren(
    ...(links.length ? links : [hint("Your models will be listed here.", "p")]),
  );
}
