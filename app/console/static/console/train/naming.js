// The box for a model's name. It suggests a free one, and says so when a name is in use.

import { listVersions } from "../catalogue.js";
import { element } from "../dom.js";

const LONGEST_STEM = 58; // leaves room for a number
const SPELLINGS = {
  ß: "ss",
  æ: "ae",
  Æ: "Ae",
  œ: "oe",
  Œ: "Oe",
  ø: "o",
  Ø: "O",
  ł: "l",
  Ł: "L",
  đ: "d",
  Đ: "D",
  ı: "i",
};

export class NameField {
  input = element("input", { name: "name", maxLength: 64, autocomplete: "off", autocapitalize: "off" });
  #note = element("span", { className: "hint", ariaLive: "polite" });
  element = element("label", {}, "Model name", this.input, this.#note);
  #newest = new Map();
  #stem = "";
  #isTyped = false;
  #target;
  #own; // the name and target of what was last trained from this very file

  constructor() {
    this.input.oninput = () => {
      this.#isTyped = true;
      this.#show();
    };
  }

  startFrom(fileName, keepsTyped) {
    this.#stem = stemOf(fileName);
    this.#isTyped &&= keepsTyped;
    this.#own = undefined;
    return this.refresh();
  }

  setTarget(target) {
    this.#target = target;
    this.#show();
  }

  /** Training the same file for the same target again makes a version of this name. */
  claim() {
    this.#own = { name: this.input.value, target: this.#target };
    return this.refresh();
  }

  /** Without the list, the request that follows fails too, and says why. */
  async refresh() {
    const versions = await listVersions().catch(() => [...this.#newest.values()]);
    this.#newest = new Map(versions.map((version) => [version.name, version]));
    this.#show();
  }

  #show() {
    if (!this.#isTyped) this.input.value = this.#suggestion();
    const taken = this.#newest.get(this.input.value);
    this.#note.textContent = taken
      ? `Becomes the newest version of ${taken.name}, which now predicts ${taken.target ?? "a label"}.`
      : "";
  }

  #suggestion() {
    if (this.#own && this.#own.target === this.#target) return this.#own.name;
    let name = this.#stem;
    for (let number = 2; this.#newest.has(name); number++) name = `${this.#stem}-${number}`;
    return name;
  }
}

function stemOf(fileName) {
  const letters = [
    ...fileName
      .split(".")[0]
      .normalize("NFKD")
      .replace(/\p{Mark}/gu, ""),
  ];
  const plain = letters.map((letter) => SPELLINGS[letter] ?? letter).join("");
  return (
    plain
      .replace(/[^\w-]+/g, "-")
      .replace(/^[-_]+|-+$/g, "")
      .slice(0, LONGEST_STEM) || "model"
  );
}
