// One model: its heading, and the tab that is open.

import { call, modelPath } from "../api.js";
import { badges, block, byId, element } from "../dom.js";
import { linkTo } from "../links.js";
import { showDrift } from "./drift.js";
import { showEvaluation } from "./evaluation.js";
import { showReport } from "./report.js";
import { showRequest } from "./request.js";
import { showScoring } from "./scoring.js";
import { showTrial } from "./trial.js";
import { showVersions } from "./versions.js";

const TABS = new Map([
  ["report", { title: "Report", show: showReport }],
  ["try", { title: "Try a row", show: showTrial }],
  ["score", { title: "Score a file", show: showScoring }],
  ["evaluate", { title: "Evaluate", show: showEvaluation }],
  ["drift", { title: "Drift", show: showDrift }],
  ["request", { title: "Request", show: showRequest }],
  ["versions", { title: "Versions", show: showVersions }],
]);

export async function showModel(id, wantedTab) {
  const tab = TABS.has(wantedTab) ? wantedTab : "report";
  // Each visit has elements of its own, so a late answer to an earlier one lands outside the page.
  const [heading, panel] = [block("heading actions"), block("stack")];
  const tabs = element("nav", { className: "tabs", ariaLabel: "Views of the model" });
  byId("model-view").replaceChildren(heading, tabs, panel);

  const card = await call("GET", modelPath(id));
  const title = element("h1", { tabIndex: -1 }, card.id);
  const aliases = element("span", {}, badges(card.aliases));
  heading.append(title, aliases);
  for (const [name, { title: text }] of TABS) {
    tabs.append(element("a", { href: linkTo(card.id, name), ariaCurrent: name === tab }, text));
  }
  title.focus();
  await TABS.get(tab).show(card, { panel, heading, aliases });
}
