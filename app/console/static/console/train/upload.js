// Adds a model from its file.

import { call, tableForm } from "../api.js";
import { alertArea, block, byId, element, submitButton } from "../dom.js";
import { DropZone } from "../dropping.js";
import { linkTo } from "../links.js";
import { attempt } from "../notices.js";
import { NameField } from "./naming.js";

export function startUploadForm() {
  const [view, name, notice] = [byId("upload-view"), new NameField(), alertArea()];
  const submit = submitButton("Upload");
  const fields = block("card narrow", name.element);
  const form = element(
    "form",
    { className: "stack", hidden: true },
    fields,
    element("div", {}, submit),
    notice,
  );
  let file;
  const zone = new DropZone(
    "Drop a model here, or choose its file",
    "A .safetensors or .weald file",
    (chosen) => {
      file = chosen;
      form.hidden = false;
      notice.replaceChildren();
      name.startFrom(file.name, false);
    },
  );

  async function upload() {
    await name.refresh();
    const query = new URLSearchParams(name.input.value ? { name: name.input.value } : {});
    const card = await call("POST", `models?${query}`, { form: tableForm(file, []) });
    if (!view.hidden) location.hash = linkTo(card.id);
    await name.refresh();
  }

  form.onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    await attempt(notice, upload, (option) => option === "name" && name.input);
    submit.disabled = false;
  };
  view.append(zone.element, form);
}
