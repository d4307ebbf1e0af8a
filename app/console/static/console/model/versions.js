// The versions of one name: promoting, downloading and deleting them.

import { call, fetchFile, modelPath } from "../api.js";
import { announceChange, describeScore, heldOutScores, listVersions, METHODS } from "../catalogue.js";
import {
  alertArea,
  answerTo,
  badges,
  block,
  button,
  byId,
  count,
  element,
  field,
  formatMoment,
  hint,
  note,
  saveFile,
  section,
  statusLine,
} from "../dom.js";
import { linkTo } from "../links.js";
import { attempt, problemNotice, tell, warningNotice } from "../notices.js";
import { aliasPath, aliasRows } from "./aliases.js";

export async function showVersions(card, { panel, aliases }) {
  const alias = element("input", { value: "production", required: true, autocapitalize: "off" });
  const [rows, pointers, notice, outcome] = [element("div"), element("div"), alertArea(), statusLine()];
  const findControl = (option) => option === "alias" && alias;

  async function refresh() {
    const versions = (await listVersions({ name: card.name })).reverse();
    const removeAlias = (name) =>
      change(() => call("DELETE", aliasPath(card.name, name)).then(() => `Removed the alias ${name}.`));
    pointers.replaceChildren(...(await aliasRows(card.name, versions, removeAlias)));
    rows.replaceChildren(...versions.map((version) => rowOf(version, actionsOf(version))));
    aliases.replaceChildren(...badges(versions.find(({ id }) => id === card.id)?.aliases ?? []));
  }

  /** `work` resolves to a sentence about what it did, or to nothing if it did nothing. */
  function change(work) {
    outcome.replaceChildren();
    return attempt(
      notice,
      async () => {
        const done = await work();
        if (!done) return;
        announceChange();
        await refresh();
        outcome.append(done);
        outcome.focus();
      },
      findControl,
    );
  }

  async function promote(version, force) {
    if (!alias.reportValidity()) return null;
    try {
      const json = { version: version.version, ...(force && { force }) };
      const moved = await call("PUT", aliasPath(card.name, alias.value.trim()), { json });
      tell(notice, warningNotice(moved.warnings ?? []));
      return `${moved.name}@${moved.alias} now answers with version ${moved.version}.`;
    } catch (error) {
      if (error.status !== 409) throw error;
      const refusal = problemNotice(error);
      refusal.append(button("Promote anyway", () => change(() => promote(version, true))));
      tell(notice, refusal);
      return null;
    }
  }

  async function remove({ id }) {
    if (!(await isConfirmed(id))) return null;
    await call("DELETE", modelPath(id));
    if (id !== card.id) return `Deleted ${id}.`;
    const newest = (await listVersions({ name: card.name })).at(-1);
    location.replace(newest ? linkTo(newest.id, "versions") : "#");
    return null;
  }

  function actionsOf(version) {
    const action = (text, work) =>
      button(text, () => change(() => work(version)), { ariaLabel: `${text} version ${version.version}` });
    return [action("Promote", promote), action("Download", download), action("Delete", remove)];
  }

  await refresh();
  const help = hint(`Clients that ask for ${card.name}@alias get the version that you promote.`);
  const promotion = section("Aliases", pointers, field("Alias to promote to", alias, help));
  panel.append(promotion, notice, outcome, section("Versions", rows));
}

async function download({ id, name, version }) {
  const { blob } = await fetchFile("GET", `${modelPath(id)}/file?inspection=true`);
  saveFile(blob, `${name}-${version}.safetensors`);
}

async function isConfirmed(id) {
  byId("delete-title").textContent = `Delete ${id} for good?`;
  return (await answerTo(byId("delete-dialog"))) === "delete";
}

function rowOf(version, actions) {
  const link = element("a", { href: linkTo(version.id) }, `@${version.version}`);
  const score = describeScore(version);
  const gist = `Predicts ${version.target ?? "a label"}${score && ` · ${score} (${heldOutScores(version)[1]})`}`;
  const facts = [METHODS[version.algorithm], count(version.n_rows, "row"), formatMoment(version.created)];
  const text = element(
    "div",
    {},
    link,
    badges(version.aliases),
    element("span", {}, gist),
    note(facts.join(" · ")),
  );
  return block("entry version", text, block("actions", actions));
}
