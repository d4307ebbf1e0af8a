// The list of models at the side, which a phone folds away.

import { describeScore, listVersions } from "./catalogue.js";
import { byId, element, note } from "./dom.js";
import { currentPlace, linkTo } from "./links.js";

const MOST_WITHOUT_SEARCH = 8;
const NATURALLY = new Intl.Collator("en", { numeric: true });
const [search, toggle] = [byId("library-search"), byId("library-toggle")];
let newest = [];
let latestListing;

search.oninput = draw;
toggle.onclick = () => (toggle.ariaExpanded = toggle.ariaExpanded !== "true");
addEventListener("hashchange", () => (toggle.ariaExpanded = false));

export async function showLibrary() {
  const listing = (latestListing = listVersions());
  const versions = await listing;
  if (listing !== latestListing) return;
  newest = [...new Map(versions.map((version) => [version.name, version])).values()];
  newest.sort((a, b) => NATURALLY.compare(a.name, b.name));
  search.hidden = newest.length <= MOST_WITHOUT_SEARCH && !search.value;
  draw();
}

function draw() {
  const wanted = search.value.trim().toLowerCase();
  const links = newest
    .filter(({ name, target }) => `${name} ${target ?? ""}`.toLowerCase().includes(wanted))
    .map(linkOf);
  const absence = newest.length ? "No model matches." : "Your models will be listed here.";
  byId("library").replaceChildren(...(links.length ? links : [note(absence)]));
}

function linkOf(version) {
  const facts = note([version.target, describeScore(version)].filter(Boolean).join(" · "));
  const ariaCurrent = version.name === currentPlace().id.split("@")[0];
  return element("a", { href: linkTo(version.id), ariaCurrent }, version.name, facts);
}
