// Scores a file: a CSV with a prediction for each row, beside the columns that identify it.

import { fetchFile } from "../api.js";
import { heldOutScores } from "../catalogue.js";
import { block, button, element, note, saveFile, section, statusLine } from "../dom.js";
import { FilteredList } from "../filtered.js";
import { warningNotice } from "../notices.js";
import { cutoffFields, cutoffSlider } from "./cutoff.js";
import { sendingForm } from "./sending.js";
import { hasInterval, INTERVAL } from "./trial.js";

const tick = (text, box) => element("label", { className: "tick" }, box, text);

export function showScoring(card, { panel }) {
  const [kept, list] = [new Map(), element("div")];
  const interval = element("input", { type: "checkbox" });
  const learnt = new Set(card.columns.map(({ name }) => name));

  function keepBox({ name }) {
    if (!kept.has(name)) kept.set(name, !learnt.has(name));
    const box = element("input", { type: "checkbox", checked: kept.get(name) });
    box.onchange = () => kept.set(name, box.checked);
    return tick(name, box);
  }

  let names = [];
  function onRead({ columns }) {
    names = columns.map(({ name }) => name);
    const othersFirst = columns.toSorted((a, b) => learnt.has(a.name) - learnt.has(b.name));
    list.replaceChildren(new FilteredList(othersFirst, keepBox, "fields").element);
  }

  async function send(picker, signal) {
    const keep = names.filter((name) => kept.get(name) ?? !learnt.has(name));
    const form = picker.form([
      ["model", card.id],
      ["keep", JSON.stringify(keep)],
      ...Object.entries(cutoffFields(card)),
      ...(interval.checked ? [["quantiles", JSON.stringify(INTERVAL)]] : []),
    ]);
    const { blob, warnings } = await fetchFile("POST", "predict", {
      form,
      signal,
      headers: { Accept: "text/csv" },
    });
    const fileName = `${picker.file.name.replace(/\.[^.]*$/, "")}-scored.csv`;
    saveFile(blob, fileName);
    const again = button("Download again", () => saveFile(blob, fileName));
    return [
      block("actions", statusLine(`Scored by ${card.id}: ${fileName}`), again),
      warningNotice(warnings),
    ];
  }

  const choices = [
    section(
      "Columns to keep",
      note("They come first in the scored file, so that you can tell its rows apart."),
      list,
    ),
    cutoffSlider(card, ...heldOutScores(card)),
    hasInterval(card) &&
      tick(
        card.algorithm === "bagged_loess" ? "Add the range of 90% of the curves" : "Add a 90% interval",
        interval,
      ),
  ];
  panel.append(
    sendingForm(card, {
      prompt: "Drop the rows to score here, or choose a file",
      action: "Score and download",
      choices,
      onRead,
      send,
    }),
  );
}
