// A box for each option of a route, made from the OpenAPI document so that the two cannot drift apart.

import { call } from "./api.js";
import { block, element, hint, optionsOf } from "./dom.js";

const BOOLEANS = ["true", "false"];
let description;

export async function optionsAt(path) {
  description ??= call("GET", "openapi.json").catch((error) => {
    description = undefined;
    throw error;
  });
  return (await description).paths[path].post.parameters.filter((option) => option.in === "query");
}

export class OptionBoxes {
  element = block("fields");
  #boxes = [];

  fill(options) {
    this.#boxes = options.map(boxOf);
    this.element.replaceChildren(...this.#boxes.map(({ label }) => label));
  }

  /** A hidden box keeps its value, but does not send it. */
  showOnly(applies) {
    for (const { option, label } of this.#boxes) label.hidden = !applies(option);
  }

  controlOf(name) {
    return this.#shown().find(({ option }) => option.name === name)?.control;
  }

  fields() {
    return this.#shown()
      .filter(({ control }) => control.value !== "")
      .map(({ option, control: { value } }) => [option.name, isList(option) ? asList(value) : value]);
  }

  #shown() {
    return this.#boxes.filter(({ label }) => !label.hidden);
  }
}

const isList = ({ schema }) => schema.type === "array";

// By lines, as an entry such as -999,0 may hold a comma.
const asList = (text) => JSON.stringify(text.split("\n").map((entry) => entry.trim()));

function boxOf(option) {
  const { name, schema } = option;
  const choices = schema.type === "boolean" ? BOOLEANS : schema.enum;
  const control = choices
    ? element("select", { name }, optionsOf([["", "Default"], ...choices.map((choice) => [choice, choice])]))
    : element(isList(option) ? "textarea" : "input", { name, autocomplete: "off", autocapitalize: "off" });
  const help =
    option.description.replaceAll("`", "") + (isList(option) ? " Put each on a line of its own." : "");
  return { option, control, label: element("label", {}, name, control, hint(help)) };
}
