// Builds elements. Children that are strings become text nodes, so a user's text is never markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

export const hint = (text, tag = "span") => element(tag, { className: "hint" }, text);

export const badges = (names) => names.map((name) => element("span", { className: "badge" }, name));

export const alertArea = () => element("div", { role: "alert" });

/** `choices` are pairs of a value and its text. */
export const optionsOf = (choices) => choices.map(([value, text]) => new Option(text, value));

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
