// The training form: from a dropped file to a new model.

import { announceChange } from "../catalogue.js";
import { byId, optionsOf } from "../dom.js";
import { linkTo } from "../links.js";
import { attempt, problemNotice, tell, warningNotice } from "../notices.js";
import { OptionBoxes, optionsAt } from "../options.js";
import { TablePicker } from "../picker.js";
import { compareMethods, forgetComparison } from "./comparison.js";
import { announceEnd, resumeJob, runJob } from "./job.js";
import { NameField } from "./naming.js";
import { ROLES, Roles } from "./roles.js";

// Each list of columns starts with these, as pairs of a value and its text.
const COLUMN_LISTS = {
  target: [["", "Choose a column"]],
  "curve-column": [["", "Choose a column"]],
  group: [["", "None"]],
  time: [
    ["", "A column of dates, if there is one"],
    ["", "None"],
  ],
};
const ASKED_ELSEWHERE = new Set(["name", "algorithm", "task", ...Object.keys(COLUMN_LISTS), ...ROLES.keys()]);
const [form, notice] = [byId("train-form"), byId("train-notice")];
const [name, options] = [new NameField(), new OptionBoxes()];
const picker = new TablePicker("Drop a table here, or choose a file", {
  onFile: takeFile,
  onRead: showTable,
});
const algorithm = () => form.elements.algorithm.value;
const isCurve = () => algorithm() === "bagged_loess";
let roles = new Roles();

export function startTrainingForm() {
  byId("table-picker").replaceWith(picker.element);
  byId("name-field").replaceWith(name.element);
  byId("train-options").replaceWith(options.element);
  form.onchange = ({ target }) => {
    if (target.closest("#table-choices") && !target.closest(".methods") && target !== name.input)
      forgetComparison();
    showChoices();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    train();
  };
  byId("compare").onclick = compare;
  const resumed = resumeJob();
  if (resumed) awaitModel(resumed);
}

function takeFile(file, isAnother) {
  name.startFrom(file.name, !isAnother);
  if (!isAnother) return;
  form.reset();
  roles = new Roles();
  for (const id in COLUMN_LISTS) byId(id).replaceChildren();
}

async function showTable(table) {
  forgetComparison();
  notice.replaceChildren();
  byId("table-choices").hidden = !table;
  if (!table) return;
  for (const id in COLUMN_LISTS) listColumns(byId(id), COLUMN_LISTS[id], table.columns);
  roles.show(table.columns);
  if (!options.element.hasChildNodes()) options.fill(await trainingOptions());
  showChoices();
}

async function trainingOptions() {
  const reading = new Set((await optionsAt("/preview")).map((option) => option.name));
  const reach = (option) => option["x-algorithms"]?.length ?? form.elements.algorithm.length;
  return (await optionsAt("/train"))
    .filter((option) => !ASKED_ELSEWHERE.has(option.name) && !reading.has(option.name))
    .sort((a, b) => reach(a) - reach(b)); // a method's own come first
}

function listColumns(select, first, columns) {
  const [before] = select.selectedOptions;
  select.replaceChildren(...optionsOf([...first, ...columns.map((column) => [column.name, column.name])]));
  const same = [...select.options].find(({ value, text }) => value === before?.value && text === before.text);
  select.selectedIndex = same?.index ?? 0;
}

function showChoices() {
  byId("curve-field").hidden = !isCurve();
  name.setTarget(byId("target").value);
  options.showOnly((option) => option["x-algorithms"]?.includes(algorithm()) ?? true);
}

function findControl(option, column) {
  if (option === "task") return roles.controlOf(byId("target").value);
  if (ROLES.has(option)) return roles.controlOf(column);
  const own = ASKED_ELSEWHERE.has(option) && form.querySelector(`[name="${option}"]`);
  return own || options.controlOf(option) || picker.controlOf(option);
}

function columnFields(onlyColumn) {
  const [target, group, time] = [byId("target").value, byId("group").value, byId("time")];
  const order = time.selectedIndex ? [["time", time.value]] : []; // an empty one turns the forward scores off
  return [["target", target], ["group", group], ...order, ...roles.fields(target, group, onlyColumn)];
}

async function isComplete(needsCurve) {
  byId("curve-column").required = needsCurve;
  return (await picker.isReadable()) && form.reportValidity();
}

async function compare() {
  if (!(await isComplete(false))) return;
  const seed = options.fields().filter(([option]) => option === "seed");
  await attempt(notice, () => compareMethods(picker.form([...columnFields(), ...seed])), findControl);
}

async function train() {
  const [isReady] = await Promise.all([isComplete(isCurve()), name.refresh()]);
  if (!isReady || byId("choices").disabled) return;
  const columns = columnFields(isCurve() ? byId("curve-column").value : undefined);
  const fields = [["name", name.input.value], ["algorithm", algorithm()], ...columns, ...options.fields()];
  await awaitModel(runJob(picker.form(fields), name.input.value));
}

async function awaitModel(job) {
  byId("choices").disabled = true;
  notice.replaceChildren();
  const [{ value: id, reason }] = await Promise.allSettled([job]);
  const isWatching = !byId("train-view").hidden && !document.activeElement.matches("input:enabled");
  byId("choices").disabled = false;
  if (id) {
    name.claim();
    announceChange();
    if (isWatching) location.hash = linkTo(id);
    else announceEnd(`${id} is ready.`, "Open it", linkTo(id));
    return;
  }
  if (isWatching) byId("train").focus();
  else if (reason) announceEnd("The training needs your attention.", "See why", "#");
  tell(notice, reason ? problemNotice(reason, findControl) : warningNotice(["The training was cancelled."]));
}
