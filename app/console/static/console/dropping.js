// A zone that takes a file from its picker, or from a drop anywhere on the page.

import { element, hint } from "./dom.js";

export class DropZone {
  #name = element("strong");
  #facts = hint("");

  constructor(prompt, kinds, take) {
    const picker = element("input", { type: "file", className: "unseen" });
    this.element = element("label", { className: "drop-zone" }, picker, this.#name, this.#facts);
    this.#name.textContent = prompt;
    this.say(kinds);
    const accept = (file) => {
      if (!file || picker.matches(":disabled")) return;
      this.#name.textContent = file.name;
      this.element.classList.add("filled");
      take(file);
    };
    picker.onchange = () => {
      const [file] = picker.files;
      picker.value = ""; // so that the same file can be chosen again, once it is mended
      accept(file);
    };
    this.element.addEventListener("filedrop", ({ detail }) => accept(detail));
  }

  say(facts) {
    this.#facts.textContent = facts;
  }
}

const shownZone = () => [...document.querySelectorAll(".drop-zone")].find((zone) => zone.offsetParent);

document.ondragover = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  shownZone()?.classList.add("hovering");
};
document.ondragleave = () => shownZone()?.classList.remove("hovering");
document.ondrop = (event) => {
  const [detail] = event.dataTransfer.files;
  if (!detail) return;
  event.preventDefault();
  if (!shownZone()) location.hash = "";
  const zone = shownZone() ?? document.querySelector("#train-view .drop-zone");
  zone.classList.remove("hovering");
  zone.dispatchEvent(new CustomEvent("filedrop", { detail }));
};
