// Shows the service's report inside the console, and saves it or its whole tree as a file.

import { drawCharts } from "../../charts.js";
import { call, fetchFile, modelPath } from "../api.js";
import { alertArea, button, element, saveFile } from "../dom.js";
import { inPlainWords } from "../messages.js";
import { attempt } from "../notices.js";

export async function showReport(card, { panel, heading }) {
  panel.append(element("p", { className: "muted", role: "status" }, "Making the report…"));
  const html = await call("GET", `${modelPath(card.id)}/report`).finally(() => panel.replaceChildren());
  if (!panel.isConnected) return;
  // The service has escaped the users' text, and a template runs nothing of what it holds.
  panel.append(element("template", { innerHTML: html }).content.querySelector(".report"));
  for (const warning of panel.querySelectorAll(".warning li"))
    warning.textContent = inPlainWords(warning.textContent);
  drawCharts(panel);
  const stem = `${card.name}-${card.version}`;
  heading.append(
    button("Save report", () => saveFile(new Blob([html], { type: "text/html" }), `${stem}.html`)),
  );

  const notice = alertArea();
  async function saveTree() {
    const { blob } = await fetchFile("GET", `${modelPath(card.id)}/trees/0/text`);
    saveFile(blob, `${stem}-tree.txt`);
  }
  panel.querySelector(".first-tree")?.append(
    button("Download the whole tree", () => attempt(notice, saveTree)),
    notice,
  );
}
