// Starts the console, and shows the view that the address names.

import { button, byId } from "./dom.js";
import { showLibrary } from "./library.js";
import { currentPlace } from "./links.js";
import { showModel } from "./model/page.js";
import { problemNotice, tell } from "./notices.js";
import { startTrainingForm } from "./train/form.js";
import { startUploadForm } from "./train/upload.js";

const notice = byId("page-notice");

function showProblem(error) {
  const shown = problemNotice(error);
  shown.append(button(error.status === 401 ? "Enter the key" : "Try again", navigate));
  tell(notice, shown);
}

function navigate() {
  const place = location.hash;
  const { id, tab } = currentPlace();
  const view = byId(id ? "model-view" : tab === "upload" ? "upload-view" : "train-view");
  document.title = id ? `${id} · Weald` : "Weald";
  notice.replaceChildren();
  for (const other of document.querySelectorAll(".view")) other.hidden = other !== view;
  showLibrary().catch(showProblem);
  if (id) showModel(id, tab).catch((error) => place === location.hash && showProblem(error));
  else view.querySelector("h1").focus();
}

addEventListener("hashchange", navigate);
addEventListener("modelschange", () => showLibrary().catch(showProblem));
addEventListener("keychange", () => notice.hasChildNodes() && navigate());
startTrainingForm();
startUploadForm();
navigate();
