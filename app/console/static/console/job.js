// Sends a training job and follows it, with a progress bar and a way to cancel.

import { call, Problem } from "./api.js";
import { byId } from "./dom.js";

const FIRST_PAUSE = 50;
const LONGEST_PAUSE = 400;

/** Resolves to the new model's id, or to null if the job was cancelled. */
export async function runJob(form) {
  const cancelling = new AbortController();
  const { signal } = cancelling;
  byId("cancel").onclick = () => cancelling.abort();
  byId("progress").hidden = false;
  byId("cancel").focus();
  showUpload(0);
  try {
    const headers = { Prefer: "respond-async" };
    const job = await follow(
      await call("POST", "train", { form, headers, signal, onUpload: showUpload }),
      signal,
    );
    if (job.state === "failed") throw new Problem(job.error);
    return job.model;
  } catch (error) {
    if (error === signal.reason) return null;
    throw error;
  } finally {
    byId("progress").hidden = true;
  }
}

async function follow(job, signal) {
  for (let pause = FIRST_PAUSE; ["queued", "running"].includes(job.state); pause *= 1.5) {
    if (job.state === "queued") showProgress("Waiting for its turn");
    else showProgress("Training", job.progress);
    await new Promise((resolve) => setTimeout(resolve, Math.min(pause, LONGEST_PAUSE)));
    job = await call(signal.aborted ? "DELETE" : "GET", `jobs/${job.id}`);
  }
  return job;
}

const showUpload = (share) =>
  share < 1 ? showProgress("Uploading", share) : showProgress("Reading the table");

function showProgress(stage, share) {
  byId("progress-text").textContent =
    share === undefined ? `${stage}…` : `${stage}: ${Math.floor(share * 100)}%`;
  if (share === undefined) byId("progress-bar").removeAttribute("value");
  else byId("progress-bar").value = share;
}
