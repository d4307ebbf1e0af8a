// Shows the service's errors and warnings, with a button for each option that they name.

import { Problem } from "./api.js";
import { block, button, element } from "./dom.js";
import { describeProblem, inPlainWords } from "./messages.js";

const NAMED = /`(\w+)`|'(?:query\.|path\.)?(\w+)'/g;

/** `findControl(option, column)` gives the form's control for an option, if it has one. */
export function problemNotice(error, findControl) {
  if (!(error instanceof Problem)) throw error;
  const column = error.faults[0]?.column;
  const original = [error.message, ...error.faults.map(({ detail }) => detail)].join(" ");
  return notice("error", describeProblem(error), original, (name) => findControl?.(name, column));
}

export const warningNotice = (warnings, findControl) =>
  warnings.length
    ? notice("warning", warnings.map(inPlainWords), warnings.join(" "), (name) => findControl?.(name))
    : "";

/** Puts a notice in its area, and brings that on screen. */
export function tell(area, ...notices) {
  area.replaceChildren(...notices);
  if (area.firstElementChild) area.scrollIntoView({ block: "nearest" });
}

/** Does the work, and tells in `area` what went wrong, if anything did. */
export async function attempt(area, work, findControl) {
  area.replaceChildren();
  try {
    await work();
  } catch (error) {
    if (error.name !== "AbortError") tell(area, problemNotice(error, findControl));
  }
}

function notice(kind, paragraphs, original, findControl) {
  const named = new Set([...original.matchAll(NAMED)].map((match) => match[1] ?? match[2]));
  const buttons = [...named]
    .filter(findControl)
    .map((name) => button(`Set ${name}`, () => reveal(findControl(name))));
  return block(
    `notice ${kind}`,
    paragraphs.map((paragraph) => element("p", {}, paragraph)),
    buttons.length && block("actions", buttons),
  );
}

function reveal(control) {
  control.closest("details")?.setAttribute("open", "");
  control.scrollIntoView({ block: "center" });
  control.focus();
}
