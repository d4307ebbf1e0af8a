// Takes a row that was copied from a spreadsheet, a CSV file or JSON.

import { call, Problem, tableForm } from "../api.js";
import { alertArea, block, button, element, hint } from "../dom.js";
import { attempt, tell, warningNotice } from "../notices.js";

const HELP = "A line of column names and a line of values, as a spreadsheet copies them; or a JSON object.";
const keyOf = (name) => name.trim().toLowerCase();

export function pasteBox(card, take) {
  const [text, notice] = [element("textarea", { rows: 3, spellcheck: false }), alertArea()];

  async function use() {
    if (!text.value.trim()) throw new Problem(`There is nothing to use. ${HELP}`);
    const form = tableForm(new File([text.value], "row"), [["target", card.columns[0].name]]);
    const pasted = await call("POST", "preview", { form });
    const cells = new Map(pasted.columns.map(({ name, cells: [first] }) => [keyOf(name), first]));
    const absent = card.columns.map(({ name }) => name).filter((name) => !cells.has(keyOf(name)));
    if (!pasted.n_rows || absent.length === card.columns.length)
      throw new Problem(`This is no row of the model's columns. ${HELP}`);
    take(new Map(card.columns.map(({ name }) => [name, cells.get(keyOf(name)) || null])));
    const notes = [
      pasted.n_rows > 1 && "Only the first row was taken.",
      absent.length && `Not in the row, and so unknown: ${absent.join(", ")}.`,
    ];
    tell(notice, warningNotice(notes.filter(Boolean)));
  }

  const box = element("label", {}, "Row to paste", text, hint(HELP));
  const action = block(
    "actions",
    button("Use this row", () => attempt(notice, use)),
  );
  return element("details", {}, element("summary", {}, "Paste a row"), block("stack", box, action, notice));
}
