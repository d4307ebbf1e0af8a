// A box for each option of /train, made from the OpenAPI document so that the two cannot drift apart.

import { call } from "./api.js";
import { byId, element, hint, optionsOf } from "./dom.js";
import { ROLES } from "./roles.js";

const ASKED_ELSEWHERE = new Set(["target", "name", "algorithm", ...ROLES.keys()]);
const BOOLEANS = ["true", "false"];

export async function showOptions() {
  const { paths } = await call("GET", "openapi.json");
  const optionsAt = (path) =>
    paths[path].post.parameters.filter(
      (option) => option.in === "query" && !ASKED_ELSEWHERE.has(option.name),
    );
  const reading = optionsAt("/preview");
  const training = optionsAt("/train").filter(({ name }) => !reading.some((option) => option.name === name));
  byId("read-options").replaceChildren(...reading.map(box));
  byId("train-options").replaceChildren(...training.map(box));
}

export const readingFields = () => fieldsIn(byId("read-options"));

export const trainingFields = () => fieldsIn(byId("train-options"));

function box({ name, description, schema }) {
  const choices = schema.type === "boolean" ? BOOLEANS : schema.enum;
  const control = choices
    ? element("select", { name }, optionsOf([["", "Default"], ...choices.map((choice) => [choice, choice])]))
    : element("input", { name, autocomplete: "off", autocapitalize: "off" });
  const isList = schema.type === "array";
  control.toggleAttribute("data-list", isList);
  const help = description.replaceAll("`", "") + (isList ? " Put commas between them." : "");
  return element("label", {}, name, control, hint(help));
}

function fieldsIn(area) {
  const asList = (text) => JSON.stringify(text.split(",").map((entry) => entry.trim()));
  return [...area.querySelectorAll("[name]")]
    .filter(({ value }) => value !== "")
    .map(({ name, value, dataset }) => [name, "list" in dataset ? asList(value) : value]);
}
