// A name's aliases: where each points, and where it pointed before.

import { call, modelPath } from "../api.js";
import { badges, block, button, element, formatMoment, note } from "../dom.js";

const MOST_MOVES = 5;

export const aliasPath = (name, alias) => `${modelPath(name)}/aliases/${encodeURIComponent(alias)}`;

export async function aliasRows(name, versions, remove) {
  const pointers = await Promise.all(
    versions.flatMap(({ aliases }) => aliases).map((alias) => call("GET", aliasPath(name, alias))),
  );
  return pointers.map(({ alias, version, history }) => {
    const moves = history
      .slice(0, MOST_MOVES)
      .map((move) => `@${move.version}${move.at ? ` from ${formatMoment(move.at)}` : ""}`);
    const text = element("div", {}, badges([alias]), `is version ${version}`, note(moves.join(" · ")));
    return block(
      "entry",
      text,
      button("Remove", () => remove(alias), { ariaLabel: `Remove the alias ${alias}` }),
    );
  });
}
