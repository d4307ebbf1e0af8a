// Shows the service's errors and warnings, with a button for each option that they name.

import { Problem } from "./api.js";
import { element } from "./dom.js";

const MOST_FAULTS = 4;
const NAMED = /`(\w+)`|'(\w+)'/g;

/** `findControl(option, column)` gives the form's control for an option, if it has one. */
export function problemNotice(error, findControl) {
  if (!(error instanceof Problem)) throw error;
  const others = error.faults
    .map((fault) => fault.detail)
    .filter((detail) => !error.message.includes(detail));
  const column = error.faults[0]?.column;
  return notice("error", [error.message, ...others.slice(0, MOST_FAULTS)], (name) =>
    findControl?.(name, column),
  );
}

export const warningNotice = (warnings, findControl) =>
  warnings.length ? notice("warning", warnings, (name) => findControl?.(name)) : "";

function notice(kind, messages, findControl) {
  const named = new Set([...messages.join(" ").matchAll(NAMED)].map((match) => match[1] ?? match[2]));
  const buttons = [...named]
    .filter(findControl)
    .map((name) =>
      element("button", { type: "button", onclick: () => reveal(findControl(name)) }, `Set ${name}`),
    );
  return element(
    "div",
    { className: `notice ${kind}` },
    messages.map((message) => element("p", {}, message)),
    buttons.length && element("div", { className: "actions" }, buttons),
  );
}

function reveal(control) {
  control.closest("details")?.setAttribute("open", "");
  control.scrollIntoView({ block: "center" });
  control.focus();
}
