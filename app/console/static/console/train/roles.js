// The dropped table's columns, and what the user asks of each.

import { byId, dropdown, element, hint } from "../dom.js";
import { FilteredList } from "../filtered.js";

// Each is an option of /train that names columns.
export const ROLES = new Map([
  ["categorical", "Categories"],
  ["numeric", "Numbers"],
  ["weight", "Row weights"],
  ["ignore", "Leave out"],
]);

const TASKS = { categorical: "classification", numeric: "regression" }; // what those mean for the target

export class Roles {
  #chosen = new Map();
  #list;

  /** Keeps what was chosen for columns that are still there. */
  show(columns) {
    this.#chosen = new Map(columns.map(({ name }) => [name, this.#chosen.get(name) ?? ""]));
    this.#list = new FilteredList(columns, (column) => this.#row(column));
    byId("columns").replaceChildren(this.#list.element);
  }

  controlOf(column) {
    return this.#list?.find(column)?.querySelector("select");
  }

  /** Fields for /train. With `onlyColumn`, all others are left out. */
  fields(target, group, onlyColumn) {
    const task = TASKS[this.#chosen.get(target)];
    const isSurplus = (name, role) =>
      onlyColumn !== undefined && ![onlyColumn, target].includes(name) && role !== "weight";
    const asked = [...this.#chosen]
      .map(([name, role]) => ({ name, role: isSurplus(name, role) ? "ignore" : role }))
      .filter(({ name, role }) => role && name !== group && !(name === target && task));
    const lists = [...Map.groupBy(asked, ({ role }) => role)].flatMap(([role, columns]) => {
      const names = columns.map(({ name }) => name);
      // A list goes as JSON, in one part: a form has room for fewer parts than a table has for columns.
      return role === "weight" ? names.map((name) => [role, name]) : [[role, JSON.stringify(names)]];
    });
    return task ? [["task", task], ...lists] : lists;
  }

  #row({ name, cells }) {
    const select = dropdown([["", "Automatic"], ...ROLES]);
    select.value = this.#chosen.get(name);
    select.onchange = () => this.#chosen.set(name, select.value);
    return element(
      "label",
      { className: "column" },
      element("span", {}, name, hint(cells.join(" · "))),
      select,
    );
  }
}
