// Shows the service's report inside the console, and saves it as a file.

import { drawCharts } from "../charts.js";
import { call, modelPath } from "./api.js";
import { element } from "./dom.js";

export async function showReport(card, { panel, heading }) {
  panel.append(element("p", { className: "muted", role: "status" }, "Making the report…"));
  const html = await call("GET", `${modelPath(card.id)}/report`).finally(() => panel.replaceChildren());
  if (!panel.isConnected) return;
  // The service has escaped the users' text, and a template runs nothing of what it holds.
  panel.append(element("template", { innerHTML: html }).content.querySelector(".report"));
  drawCharts(panel);
  heading.append(
    element("button", { onclick: () => save(html, `${card.name}-${card.version}.html`) }, "Save report"),
  );
}

function save(html, download) {
  const href = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  element("a", { href, download }).click();
  URL.revokeObjectURL(href);
}
