// A list of columns that stays short: past a few dozen, a search box finds the others.

import { count, element, hint } from "./dom.js";

const MOST_SHOWN = 40;

export class FilteredList {
  #columns;
  #render;
  #list;
  #search = element("input", {
    type: "search",
    oninput: () => this.#show(),
    onkeydown: (event) => event.key !== "Enter", // which would send the form around it
    onchange: (event) => event.stopPropagation(), // a search changes no choice
  });

  constructor(columns, render, className = "") {
    [this.#columns, this.#render, this.#list] = [columns, render, element("div", { className })];
    const size = hint(`At most ${MOST_SHOWN} of ${count(columns.length, "column")} are shown.`);
    const filter = element("label", { className: "filter" }, "Find a column", this.#search, size);
    this.element = element("div", {}, columns.length > MOST_SHOWN && filter, this.#list);
    this.#show();
  }

  /** The element of the column with this name, which is brought into the list if it is not there. */
  find(name) {
    const shown = () => [...this.#list.children].find((child) => child.dataset.column === name);
    if (name !== undefined && !shown() && this.#columns.length > MOST_SHOWN) {
      this.#search.value = name;
      this.#show();
    }
    return shown() ?? this.#list.firstElementChild;
  }

  #show() {
    const wanted = this.#search.value.toLowerCase();
    const matches = this.#columns.filter(({ name }) => name.toLowerCase().includes(wanted));
    const rows = matches.slice(0, MOST_SHOWN).map((column) => {
      const row = this.#render(column);
      row.dataset.column = column.name;
      return row;
    });
    this.#list.replaceChildren(...rows);
  }
}
