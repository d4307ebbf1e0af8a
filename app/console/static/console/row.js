// The boxes for one row of a model's columns.

import { formatNumber } from "../charts.js";
import { element, hint, optionsOf } from "./dom.js";
import { FilteredList } from "./filtered.js";

const CATEGORIES_ON_A_CARD = 100; // a column with this many may have more
const INPUT_TYPES = { numeric: "number", date: "date", datetime: "datetime-local", time: "time" };

export class Row {
  constructor(card) {
    const importance = new Map(Object.entries(card.importance));
    const columns = card.columns.toSorted((a, b) => importance.get(b.name) - importance.get(a.name));
    this.values = new Map(columns.map((column) => [column.name, firstValue(column)]));
    this.element = new FilteredList(columns, (column) => this.#field(column), "fields").element;
  }

  #field(column) {
    const value = this.values.get(column.name);
    const keep = (entered) => this.values.set(column.name, entered);
    const isListed = column.categories?.length < CATEGORIES_ON_A_CARD;
    const control = isListed ? choiceOf(column.categories, value, keep) : boxOf(column, value, keep);
    const range =
      column.min !== undefined && hint(`${formatNumber(column.min, 6)} to ${formatNumber(column.max, 6)}`);
    return element("label", {}, column.name, control, range);
  }
}

/** Something to start from, so that there is an answer at once. */
function firstValue({ categories, min, max }) {
  if (min === undefined) return categories?.[0] ?? null;
  const middle = min / 2 + max / 2;
  return Number.isInteger(min) && Number.isInteger(max) ? Math.round(middle) : Number(middle.toPrecision(6));
}

function choiceOf(categories, value, keep) {
  const choices = [...categories, null];
  const select = element(
    "select",
    {},
    optionsOf(choices.map((choice, at) => [at, String(choice ?? "(unknown)")])),
  );
  select.selectedIndex = choices.indexOf(value);
  select.onchange = () => keep(choices[select.selectedIndex]);
  return select;
}

function boxOf(column, value, keep) {
  const type = INPUT_TYPES[column.type] ?? "text";
  const input = element("input", { type, step: "any", placeholder: "unknown", value: value ?? "" });
  input.oninput = () =>
    keep(input.value === "" ? null : type === "number" ? input.valueAsNumber : input.value);
  return input;
}
