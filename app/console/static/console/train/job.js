// Sends a training job and follows it in a bar that every view shows, also after a reload.

import { call, Problem } from "../api.js";
import { button, byId, element } from "../dom.js";

const FIRST_PAUSE = 50;
const LONGEST_PAUSE = 500;
const POLL_TIMEOUT = 10_000;
const STORED = `weald-job ${location.pathname}`;
const REFUSALS = [401, 403, 404]; // asking again would not help
let isCancelled;

/** Resolves to the new model's id, or to null if the job was cancelled. */
export function runJob(form, name) {
  const uploading = new AbortController();
  let isSent = false;
  function onUpload(share) {
    isSent = share === 1;
    if (isSent) showProgress("Reading the table");
    else showProgress("Uploading", share);
  }
  // Once the table is sent there may be a job, which only its id can cancel.
  const onCancel = () => isSent || uploading.abort();
  return withProgress(onCancel, async () => {
    onUpload(0);
    byId("progress-text").focus({ preventScroll: true });
    const headers = { Prefer: "respond-async" };
    const job = await call("POST", "train", { form, headers, signal: uploading.signal, onUpload });
    localStorage.setItem(STORED, JSON.stringify({ id: job.id, name }));
    return follow(job, name);
  });
}

/** Like `runJob`, for the job that was under way when the page was left. Null if there was none. */
export function resumeJob() {
  const stored = JSON.parse(localStorage.getItem(STORED));
  return stored && withProgress(null, () => follow({ id: stored.id, state: "running" }, stored.name));
}

/** For someone who is elsewhere when the job ends. */
export function announceEnd(text, linkText, href) {
  const dismiss = () => byId("job-end").replaceChildren();
  const link = element("a", { href, onclick: dismiss }, linkText);
  byId("job-end").replaceChildren(element("p", {}, `${text} `, link), button("Dismiss", dismiss));
}

async function withProgress(onCancel, work) {
  isCancelled = false;
  byId("cancel").onclick = () => {
    isCancelled = true;
    onCancel?.();
  };
  byId("job-end").replaceChildren();
  byId("progress").hidden = false;
  try {
    return await work();
  } catch (error) {
    if (error.name === "AbortError") return null;
    throw error;
  } finally {
    byId("progress").hidden = true;
  }
}

async function follow(job, name) {
  let isAnswering = true;
  for (let pause = FIRST_PAUSE; ["queued", "running"].includes(job.state); pause *= 1.5) {
    if (!isAnswering) showProgress("The service is not answering. Still asking");
    else if (job.state === "queued") showProgress("Waiting for its turn");
    else showProgress(`Training ${name}`.trim(), job.progress);
    await new Promise((resolve) => setTimeout(resolve, Math.min(pause, LONGEST_PAUSE)));
    const polled = await poll(job.id);
    [job, isAnswering] = [polled ?? job, Boolean(polled)];
  }
  localStorage.removeItem(STORED);
  if (job.state === "failed") throw new Problem(job.error);
  return job.model;
}

async function poll(id) {
  try {
    return await call(isCancelled ? "DELETE" : "GET", `jobs/${id}`, { timeout: POLL_TIMEOUT });
  } catch (error) {
    if (error.status === 404) localStorage.removeItem(STORED);
    if (REFUSALS.includes(error.status)) throw error;
    return null;
  }
}

function showProgress(stage, share) {
  byId("progress-text").textContent =
    share === undefined ? `${stage}…` : `${stage}: ${Math.floor(share * 100)}%`;
  if (share === undefined) byId("progress-bar").removeAttribute("value");
  else byId("progress-bar").value = share;
}
