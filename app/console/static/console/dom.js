// Builds elements. Children that are strings become text nodes, so a user's text is never markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

export const block = (className, ...children) => element("div", { className }, ...children);

export const hint = (text, tag = "span") => element(tag, { className: "hint" }, text);

/** A hint that is a paragraph of its own. */
export const note = (text) => hint(text, "p");

export const field = (text, ...parts) => element("label", { className: "narrow" }, text, ...parts);

export const badges = (names) => names.map((name) => element("span", { className: "badge" }, name));

export const alertArea = () => element("div", { role: "alert" });

/** `choices` are pairs of a value and its text. */
export const optionsOf = (choices) => choices.map(([value, text]) => new Option(text, value));

export const dropdown = (choices) => element("select", {}, optionsOf(choices));

export const submitButton = (text) => element("button", { className: "primary" }, text);

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const button = (text, onclick, more = {}) =>
  element("button", { type: "button", onclick, ...more }, text);

export const section = (title, ...children) =>
  element("section", { className: "card stack" }, element("h2", {}, title), ...children);

export const statusLine = (text) => element("p", { role: "status", tabIndex: -1 }, text);

export const formatMoment = (iso) =>
  new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** A name and then amounts in each row. */
export function table(headings, rows) {
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  return element("table", {}, line("th", headings), ...rows.map((row) => line("td", row)));
}

export function saveFile(blob, download) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download }).click();
  URL.revokeObjectURL(href);
}

/** Resolves to the value of the button that closed the dialog. */
export async function answerTo(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  return dialog.returnValue;
}
