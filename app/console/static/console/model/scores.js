// A line of large figures, as the report has at its top.

import { element } from "../dom.js";

/** Each score is a name, a text and perhaps a note. */
export function scoreCards(scores, className = "card") {
  const cardOf = ([name, text, note]) =>
    element(
      "div",
      { className },
      element("dt", {}, name),
      element("dd", {}, text),
      note && element("dd", { className: "hint" }, note),
    );
  return element("dl", { className: "scores" }, scores.map(cardOf));
}
