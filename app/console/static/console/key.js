// Asks for the API key, and keeps it for the life of the tab.

import { byId } from "./dom.js";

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
  const dialog = byId("key-dialog");
  byId("key-refused").hidden = !wasRefused;
  byId("key").value = dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  const wasGiven = dialog.returnValue === "given";
  if (wasGiven) sessionStorage.setItem(STORED, byId("key").value.trim());
  return wasGiven;
}
