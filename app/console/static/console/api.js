// Calls the public API. Paths are relative, so that the console also works under a proxy's prefix.

import { currentKey, replaceKey } from "./key.js";

export class Problem extends Error {
  /** `status` is 0 where the service gave no answer. */
  constructor(detail, faults = [], status = 0) {
    super(detail);
    this.faults = faults;
    this.status = status;
  }
}

/** Resolves to the answer's JSON or text. */
export const call = async (method, path, options) => contentOf(await request(method, path, options));

/** Resolves to the answer's bytes, and the warnings in its headers. */
export async function fetchFile(method, path, options) {
  const reply = await request(method, path, options);
  return { blob: reply.response, warnings: JSON.parse(reply.getResponseHeader("Weald-Warnings") ?? "[]") };
}

export const modelPath = (id) => `models/${encodeURIComponent(id)}`;

export function tableForm(file, fields) {
  const form = new FormData();
  form.append("file", file);
  for (const [name, value] of fields) form.append(name, value);
  return form;
}

async function request(method, path, options = {}) {
  const key = currentKey();
  const reply = await send(method, path, key, options);
  if (reply.status === 401 && (await replaceKey(key))) return request(method, path, options);
  if (reply.status < 400) return reply;
  const { detail, errors } = await contentOf(reply);
  throw new Problem(detail ?? `The answer was ${reply.status} ${reply.statusText}.`, errors, reply.status);
}

async function contentOf(reply) {
  const text = (await reply.response?.text()) ?? "";
  return text && reply.getResponseHeader("Content-Type")?.includes("json") ? JSON.parse(text) : text;
}

// XMLHttpRequest, because fetch does not tell how far an upload has got.
function send(method, path, key, { form, json, headers = {}, onUpload, signal, timeout = 0 }) {
  const sent = new XMLHttpRequest();
  sent.open(method, path);
  Object.assign(sent, { responseType: "blob", timeout });
  if (key) sent.setRequestHeader("Authorization", `Bearer ${key}`);
  if (json) sent.setRequestHeader("Content-Type", "application/json");
  for (const [name, value] of Object.entries(headers)) sent.setRequestHeader(name, value);
  signal?.addEventListener("abort", () => sent.abort());
  sent.upload.onprogress = ({ loaded, total }) => onUpload?.(loaded / total);
  return new Promise((resolve, reject) => {
    const causes = form
      ? " It may be down, or the file may be too large or have changed: choose it again."
      : "";
    sent.onload = () => resolve(sent);
    sent.onabort = () => reject(signal?.reason ?? new Problem("The request was stopped."));
    sent.onerror = sent.ontimeout = () => reject(new Problem(`The service did not answer.${causes}`));
    sent.send(json ? JSON.stringify(json) : form);
  });
}
