// A request to copy, for this model and the row that was last tried.

import { block, button, dropdown, element, field, hint, section, statusLine } from "../dom.js";
import { currentKey } from "../key.js";
import { cutoffFields } from "./cutoff.js";
import { rowOf } from "./row.js";

const PYTHON_WORDS = new Map([
  [null, "None"],
  [true, "True"],
  [false, "False"],
]);
const forShell = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const forPython = (value) => PYTHON_WORDS.get(value) ?? JSON.stringify(value);

export function showRequest(card, { panel }) {
  const references = [
    [card.id, `${card.id}: always this version`],
    ...card.aliases.map((alias) => [`${card.name}@${alias}`, `${card.name}@${alias}: follows the alias`]),
    [card.name, `${card.name}: the newest version`],
  ];
  const [model, area] = [dropdown(references), block("stack")];
  const base = new URL(".", location).href;
  model.onchange = () => {
    const request = [base, model.value, rowOf(card), cutoffFields(card)];
    area.replaceChildren(snippet("curl", curl(...request)), snippet("Python", python(...request)));
  };
  model.onchange();
  const help = hint(
    `The row is the one in Try a row.${currentKey() ? " Set WEALD_API_KEY to your key first." : ""}`,
  );
  panel.append(field("Ask for", model, help), area);
}

function curl(base, model, row, fields) {
  const body = JSON.stringify({ model, ...fields, rows: [Object.fromEntries(row)] }, null, 2);
  const key = currentKey() ? ['-H "Authorization: Bearer $WEALD_API_KEY"'] : [];
  const words = [
    `curl ${forShell(`${base}predict`)}`,
    ...key,
    "-H 'Content-Type: application/json'",
    `-d ${forShell(body)}`,
  ];
  return words.join(" \\\n  ");
}

function python(base, model, row, fields) {
  const key = currentKey() ? ', api_key=os.environ["WEALD_API_KEY"]' : "";
  const more = Object.entries(fields).map(([name, value]) => `, ${name}=${forPython(value)}`);
  return [
    ...(key ? ["import os", ""] : []),
    "import weald",
    "",
    `client = weald.Client(${forPython(base.slice(0, -1))}${key})`,
    "row = {",
    ...[...row].map(([name, value]) => `    ${forPython(name)}: ${forPython(value)},`),
    "}",
    `print(client.predict(${forPython(model)}, [row]${more.join("")}).predictions)`,
  ].join("\n");
}

function snippet(language, text) {
  const [code, status] = [element("pre", { tabIndex: 0 }, text), statusLine()];
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      status.textContent = "Copied.";
    } catch {
      // A page that came over plain HTTP from another machine has no clipboard.
      getSelection().selectAllChildren(code);
      status.textContent = "Selected. Now copy it.";
    }
  }
  return section(language, code, block("actions", button(`Copy ${language}`, copy), status));
}
