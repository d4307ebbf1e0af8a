// Starts the console, and shows the view that the address names.

import { byId } from "./dom.js";
import { showLibrary } from "./library.js";
import { currentPlace } from "./links.js";
import { showModel } from "./model.js";
import { problemNotice } from "./notices.js";
import { showOptions } from "./options.js";
import { startTrainingForm } from "./train.js";

const showProblem = (error) => byId("page-notice").replaceChildren(problemNotice(error));

function navigate() {
  const { id, tab } = currentPlace();
  document.title = id ? `${id} · Weald` : "Weald";
  byId("page-notice").replaceChildren();
  byId("train-view").hidden = Boolean(id);
  byId("model-view").hidden = !id;
  showLibrary(id.split("@")[0]).catch(showProblem);
  if (id) showModel(id, tab).catch(showProblem);
  else byId("train-view").querySelector("h1").focus();
}

addEventListener("hashchange", navigate);
startTrainingForm();
showOptions().catch(showProblem);
navigate();
