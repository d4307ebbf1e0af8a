// A cutoff to drag, with the precision and recall that it gave on labelled rows.

import { formatPercent } from "../../charts.js";
import { element, note, section } from "../dom.js";
import { scoreCards } from "./scores.js";

const USUAL = 0.5;
const chosenById = new Map();

/** The cutoff that was dragged for this version, if one was. */
export const cutoffFields = (card) => (chosenById.has(card.id) ? { cutoff: chosenById.get(card.id) } : {});

/** Nothing, unless the scores are of two classes. */
export function cutoffSlider(card, { cutoffs, positive }, rowsName) {
  if (!cutoffs) return "";
  const value = cutoffs.findIndex(({ cutoff }) => cutoff === (chosenById.get(card.id) ?? USUAL));
  const slider = element("input", {
    type: "range",
    min: 0,
    max: cutoffs.length - 1,
    value,
    ariaLabel: "Cutoff",
  });
  const figures = element("div");

  function show() {
    const { cutoff, precision, recall, flagged } = cutoffs[slider.value];
    const scores = [
      ["Cutoff", String(cutoff)],
      ["Precision", precision === null ? "n/a" : formatPercent(precision)],
      ["Recall", formatPercent(recall)],
      ["Flagged", formatPercent(flagged)],
    ];
    slider.ariaValueText = scores.map((score) => score.join(" ")).join(", ");
    figures.replaceChildren(scoreCards(scores, ""));
  }

  slider.oninput = () => {
    chosenById.set(card.id, cutoffs[slider.value].cutoff);
    show();
  };
  show();
  const help = `Rows count as ${positive} from this probability on, in a scored file and in the request to copy. The figures are from ${rowsName}.`;
  return section("Cutoff", note(help), slider, figures);
}
