// The training form: from a dropped file to a new model.

import { call, tableForm } from "./api.js";
import { byId, count, optionsOf } from "./dom.js";
import { onFileChosen } from "./dropping.js";
import { runJob } from "./job.js";
import { linkTo } from "./links.js";
import { problemNotice, warningNotice } from "./notices.js";
import { readingFields, trainingFields } from "./options.js";
import { ROLES, Roles } from "./roles.js";

const form = byId("train-form");
const isCurve = () => form.elements.algorithm.value === "bagged_loess";
const tell = (notice) => byId("train-notice").replaceChildren(notice);
let file;
let roles = new Roles();
let latestReading;

export function startTrainingForm() {
  onFileChosen(takeFile);
  byId("read-options").onchange = readTable;
  form.onchange = () => (byId("curve-field").hidden = !isCurve());
  form.onsubmit = (event) => {
    event.preventDefault();
    train();
  };
}

function takeFile(chosen) {
  if (chosen.name !== file?.name) startAfresh(chosen.name);
  file = chosen;
  location.hash = "";
  byId("file-name").textContent = file.name;
  byId("drop-zone").classList.add("filled");
  readTable();
}

// What was set for one file, such as its delimiter, could make another be misread.
function startAfresh(fileName) {
  form.reset();
  form.hidden = byId("curve-field").hidden = true;
  roles = new Roles();
  byId("target").replaceChildren();
  byId("name").value = fileName
    .split(".")[0]
    .replace(/[^\w-]+/g, "-")
    .replace(/^[-_]+|-+$/g, "")
    .slice(0, 64);
}

async function readTable() {
  byId("file-facts").textContent = "Reading…";
  const reading = (latestReading = call("POST", "preview", { form: tableForm(file, readingFields()) }));
  const [{ value: table, reason: error }] = await Promise.allSettled([reading]);
  if (reading !== latestReading) return;
  form.hidden = false;
  for (const part of [byId("train"), ...form.querySelectorAll(".needs-table")]) part.hidden = !table;
  byId("file-facts").textContent = table
    ? `${count(table.n_rows, "row")} and ${count(table.columns.length, "column")}. Drop another file to replace it.`
    : "This file could not be read.";
  if (table) showColumns(table.columns);
  tell(table ? warningNotice(table.warnings, findControl) : problemNotice(error, findControl));
}

function showColumns(columns) {
  const choices = columns.map(({ name }) => [name, name]);
  for (const select of [byId("target"), byId("curve-column")]) {
    const before = select.value;
    select.replaceChildren(...optionsOf([["", "Choose a column"], ...choices]));
    select.value = columns.some(({ name }) => name === before) ? before : "";
  }
  roles.show(columns);
}

function findControl(option, column) {
  const control = ROLES.has(option) ? roles.controlOf(column) : form.querySelector(`[name="${option}"]`);
  return control?.closest("[hidden]") ? null : control;
}

function allFields() {
  const chosen = ["target", "name", "algorithm"].map((name) => [name, form.elements[name].value]);
  const columns = roles.fields(byId("target").value, isCurve() ? byId("curve-column").value : undefined);
  return [...chosen, ...columns, ...readingFields(), ...trainingFields()];
}

async function train() {
  byId("curve-column").required = isCurve();
  if (byId("train").hidden || !form.reportValidity()) return;
  setBusy(true);
  await Promise.allSettled([latestReading]); // or its notice could replace the training's
  tell("");
  try {
    const id = await runJob(tableForm(file, allFields()));
    if (id) location.hash = linkTo(id);
    else tell(warningNotice(["The training was cancelled."]));
  } catch (error) {
    tell(problemNotice(error, findControl));
  } finally {
    setBusy(false);
    byId("train").focus();
  }
}

function setBusy(isBusy) {
  for (const id of ["file", "choices", "train"]) byId(id).disabled = isBusy;
}
