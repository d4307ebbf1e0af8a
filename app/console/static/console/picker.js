// Takes a table, with the options for reading it, and learns its columns from the service.

import { call, tableForm } from "./api.js";
import { alertArea, block, count, element, hint, optionsOf } from "./dom.js";
import { DropZone } from "./dropping.js";
import { problemNotice, tell, warningNotice } from "./notices.js";
import { OptionBoxes, optionsAt } from "./options.js";

const KINDS = "CSV, TSV, Excel, Parquet, Arrow, JSON or JSON Lines";

export class TablePicker {
  file;
  #zone;
  #handlers;
  #latest;
  #turn;
  #options = new OptionBoxes();
  #notice = alertArea();
  #sheet = element("select");
  #sheetField = element("label", { className: "narrow", hidden: true }, "Sheet", this.#sheet);
  #details = element(
    "details",
    { className: "card", hidden: true },
    element(
      "summary",
      {},
      "Reading the file ",
      hint("Its delimiter, decimal mark, dates and missing values"),
    ),
    this.#options.element,
  );

  /** `onRead` gets the preview, or nothing while there is none. `knownColumn` helps to find the header. */
  constructor(prompt, handlers) {
    this.#handlers = handlers;
    this.#zone = new DropZone(prompt, KINDS, (file) => this.#take(file));
    this.#details.onchange = this.#sheet.onchange = () => (this.#latest = this.#read());
    const parts = [this.#zone.element, this.#sheetField, this.#notice, this.#details];
    this.element = block("stack", parts);
  }

  /** Resolves to whether the file, as last read, is a table. */
  async isReadable() {
    return Boolean(await this.#latest);
  }

  form(fields = []) {
    const sheet = this.#sheet.value ? [["sheet", this.#sheet.value]] : [];
    return tableForm(this.file, [...this.#options.fields(), ...sheet, ...fields]);
  }

  controlOf = (option) =>
    option === "sheet" && !this.#sheetField.hidden ? this.#sheet : this.#options.controlOf(option);

  #take(file) {
    const isAnother = file.name !== this.file?.name;
    this.file = file;
    this.#handlers.onFile?.(file, isAnother);
    this.#handlers.onRead();
    this.#latest = this.#read(isAnother || this.#details.hidden);
  }

  async #read(isAfresh) {
    const turn = (this.#turn = Symbol());
    this.#zone.say("Reading…");
    const [{ value: table, reason }] = await Promise.allSettled([this.#preview(isAfresh)]);
    if (turn !== this.#turn) return table;
    const size = table && `${count(table.n_rows, "row")} and ${count(table.columns.length, "column")}.`;
    this.#zone.say(table ? `${size} Drop another file to replace it.` : "This file could not be read.");
    if (table) this.#offerSheets(table.sheets);
    this.#handlers.onRead(table);
    if (table) this.#notice.replaceChildren(warningNotice(table.warnings, this.controlOf));
    else tell(this.#notice, problemNotice(reason, this.controlOf));
    return table;
  }

  async #preview(isAfresh) {
    // What was set for one file, such as its delimiter, could make another be misread.
    if (isAfresh) {
      this.#options.fill((await optionsAt("/preview")).filter(({ name }) => name !== "target"));
      this.#sheet.replaceChildren();
      this.#sheetField.hidden = true;
      this.#details.hidden = false;
    }
    const { knownColumn } = this.#handlers;
    return call("POST", "preview", { form: this.form(knownColumn ? [["target", knownColumn]] : []) });
  }

  #offerSheets(names) {
    const chosen = this.#sheet.value || this.#options.controlOf("sheet")?.value;
    this.#sheet.replaceChildren(...optionsOf([["", "Automatic"], ...names.map((name) => [name, name])]));
    this.#sheetField.hidden = names.length < 2;
    this.#sheet.value = names.includes(chosen) ? chosen : "";
    // A sheet that was typed, as the first could not be read, stays in its box unless the list has it.
    this.#options.showOnly(({ name }) => name !== "sheet" || Boolean(chosen && !this.#sheet.value));
  }
}
