// Asks for the API key, and keeps it for the life of the tab.

import { answerTo, byId } from "./dom.js";

const STORED = "weald-key";
let asking = null;

export const currentKey = () => sessionStorage.getItem(STORED);

/** Resolves to whether there is a new key to try. Requests that fail together share one question. */
export async function replaceKey(refused) {
  if (currentKey() !== refused) return true;
  asking ??= ask(refused !== null).finally(() => (asking = null));
  return asking;
}

async function ask(wasRefused) {
  byId("key-refused").hidden = !wasRefused;
  byId("key").value = "";
  if ((await answerTo(byId("key-dialog"))) !== "given") return false;
  sessionStorage.setItem(STORED, byId("key").value.trim());
  dispatchEvent(new Event("keychange"));
  return true;
}
