// Takes a file from the picker, or from a drop anywhere on the page.

import { byId } from "./dom.js";

export function onFileChosen(take) {
  const [picker, zone] = [byId("file"), byId("drop-zone")];
  picker.onchange = () => {
    const [file] = picker.files;
    picker.value = ""; // so that the same file can be chosen again, once it is mended
    if (file) take(file);
  };
  document.ondragover = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.add("hovering");
  };
  document.ondragleave = () => zone.classList.remove("hovering");
  document.ondrop = (event) => {
    const [file] = event.dataTransfer.files;
    if (!file) return;
    event.preventDefault();
    zone.classList.remove("hovering");
    if (!picker.disabled) take(file);
  };
}
