// The versions of one name, and promoting one of them to an alias.

import { call, modelPath } from "./api.js";
import { alertArea, badges, element, hint } from "./dom.js";
import { describeScore, listVersions, METHODS } from "./library.js";
import { linkTo } from "./links.js";
import { problemNotice } from "./notices.js";

export async function showVersions(card, { panel, aliases }) {
  const alias = element("input", { value: "production", required: true, autocapitalize: "off" });
  const [rows, notice, outcome] = [
    element("tbody"),
    alertArea(),
    element("p", { role: "status", tabIndex: -1 }),
  ];

  async function refresh() {
    const versions = (await listVersions({ name: card.name })).reverse();
    rows.replaceChildren(...versions.map((version) => rowOf(version, promote)));
    aliases.replaceChildren(...badges(versions.find(({ id }) => id === card.id)?.aliases ?? []));
  }

  async function promote({ version }) {
    if (!alias.reportValidity()) return;
    notice.replaceChildren();
    outcome.replaceChildren();
    try {
      const path = `${modelPath(card.name)}/aliases/${encodeURIComponent(alias.value.trim())}`;
      const moved = await call("PUT", path, { json: { version } });
      await refresh();
      outcome.append(`${moved.name}@${moved.alias} now answers with version ${moved.version}.`);
      outcome.focus();
    } catch (error) {
      notice.append(problemNotice(error));
    }
  }

  await refresh();
  const help = hint(`Clients that ask for ${card.name}@alias get the version that you promote.`);
  const field = element("label", { className: "alias" }, "Alias", alias, help);
  panel.append(element("section", { className: "card stack" }, field, tableOf(rows), notice, outcome));
}

function tableOf(rows) {
  const headings = ["Version", "Out of bag", "Made"].map((text) =>
    element("th", { className: text === "Made" ? "made" : "" }, text),
  );
  const head = element("thead", {}, element("tr", {}, headings, element("td")));
  return element("div", { className: "scroll" }, element("table", { className: "versions" }, head, rows));
}

function rowOf(version, promote) {
  const cell = (content, className = "") => element("td", { className }, content);
  const made = new Date(version.created).toLocaleString(undefined, {
    dateStyle: "medium",
    timeStyle: "short",
  });
  const link = element("a", { href: linkTo(version.id) }, `@${version.version}`);
  const button = { ariaLabel: `Promote version ${version.version}`, onclick: () => promote(version) };
  return element(
    "tr",
    {},
    cell([link, hint(METHODS[version.algorithm]), ...badges(version.aliases)]),
    cell(describeScore(version) || "n/a"),
    cell(made, "made"),
    cell(element("button", button, "Promote"), "amount"),
  );
}
