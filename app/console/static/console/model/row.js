// The boxes for one row of a model's columns. What is entered is kept for every version of the name.

import { formatNear } from "../../charts.js";
import { dropdown, element, hint } from "../dom.js";
import { FilteredList } from "../filtered.js";

const CATEGORIES_ON_A_CARD = 100; // a column with this many may have more
const INPUT_TYPES = { numeric: "number", date: "date", datetime: "datetime-local", time: "time" };
const enteredByName = new Map();

export const rowOf = (card) => new Map(card.columns.map((column) => [column.name, valueOf(card, column)]));

/** The value that was entered, or else one to start from. */
function valueOf(card, column) {
  const entered = enteredByName.get(card.name);
  return entered?.has(column.name) ? entered.get(column.name) : firstValue(column);
}

export class RowBoxes {
  element = element("div");
  #card;

  constructor(card) {
    this.#card = card;
    if (!enteredByName.has(card.name)) enteredByName.set(card.name, new Map());
    this.#draw();
  }

  /** Columns that `values` lacks become unknown. */
  replace(values) {
    for (const { name } of this.#card.columns) this.#keep(name, values.get(name) ?? null);
    this.#draw();
  }

  /** Columns whose box looks filled but has no value, such as a date without its time. */
  incomplete() {
    const boxes = [...this.element.querySelectorAll("[data-column] input")];
    return boxes.filter((box) => box.validity.badInput).map((box) => box.parentElement.dataset.column);
  }

  #keep(name, value) {
    enteredByName.get(this.#card.name).set(name, value);
  }

  #draw() {
    const importance = new Map(Object.entries(this.#card.importance));
    const columns = this.#card.columns.toSorted((a, b) => importance.get(b.name) - importance.get(a.name));
    this.element.replaceChildren(
      new FilteredList(columns, (column) => this.#field(column), "fields").element,
    );
  }

  #field(column) {
    const { name, categories, min, max } = column;
    const value = valueOf(this.#card, column);
    const keep = (typed) => this.#keep(name, typed);
    const control =
      categories?.length < CATEGORIES_ON_A_CARD
        ? choiceOf(categories, value, keep)
        : boxOf(column, value, keep);
    const range = min !== undefined && hint([min, max].map((end) => formatNear(end, max - min)).join(" to "));
    return element("label", { className: column.type }, name, control, range);
  }
}

/** Something to start from, so that there is an answer at once. */
function firstValue({ categories, min, max }) {
  if (min === undefined) return categories?.[0] ?? null;
  const middle = min / 2 + max / 2;
  if (Number.isInteger(min) && Number.isInteger(max)) return Math.round(middle);
  return Number(formatNear(middle, max - min).replaceAll(",", ""));
}

function choiceOf(categories, value, keep) {
  const isKnown = value === null || categories.some((category) => String(category) === String(value));
  const choices = [...categories, ...(isKnown ? [] : [value]), null];
  const select = dropdown(choices.map((choice, at) => [at, String(choice ?? "(unknown)")]));
  select.selectedIndex = value === null ? choices.length - 1 : choices.map(String).indexOf(String(value));
  select.oninput = () => keep(choices[select.selectedIndex]);
  return select;
}

function boxOf(column, value, keep) {
  const input = element("input", {
    type: INPUT_TYPES[column.type] ?? "text",
    step: "any",
    placeholder: "unknown",
    value: value ?? "",
  });
  // Pasted text such as 1,5 stays text, which the service reads as it read the training file.
  if (value !== null && (input.value === "" || (input.type === "number" && typeof value === "string"))) {
    Object.assign(input, { type: "text", value });
  }
  input.oninput = () =>
    keep(input.value === "" ? null : input.type === "number" ? input.valueAsNumber : input.value);
  return input;
}
