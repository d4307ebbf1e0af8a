// A line of large figures, as the report has at its top.

import { block, element, hint } from "../dom.js";

/** Each score is a name, a text and perhaps a note. */
export function scoreCards(scores, className = "card") {
  const cardOf = ([name, text, note]) =>
    block(className, hint(name, "dt"), element("dd", {}, text), note && hint(note, "dd"));
  return element("dl", { className: "scores" }, scores.map(cardOf));
}
