// Calls the public API. Paths are relative, so that the console also works under a proxy's prefix.

import { currentKey, replaceKey } from "./key.js";

export class Problem extends Error {
  constructor(detail, faults = []) {
    super(detail);
    this.faults = faults;
  }
}

/** Resolves to the answer's JSON or text. `signal` aborts only while the body is still being sent. */
export async function call(method, path, options = {}) {
  const key = currentKey();
  const reply = await send(method, path, key, options);
  if (reply.status === 401 && (await replaceKey(key))) return call(method, path, options);
  const isJson = reply.getResponseHeader("Content-Type")?.includes("json");
  const answer = isJson ? JSON.parse(reply.responseText) : reply.responseText;
  if (reply.status < 400) return answer;
  throw new Problem(answer.detail ?? `The answer was ${reply.status} ${reply.statusText}.`, answer.errors);
}

export const modelPath = (id) => `models/${encodeURIComponent(id)}`;

export function tableForm(file, fields) {
  const form = new FormData();
  form.append("file", file);
  for (const [name, value] of fields) form.append(name, value);
  return form;
}

// XMLHttpRequest, because fetch does not tell how far an upload has got.
function send(method, path, key, { form, json, headers = {}, onUpload, signal }) {
  const request = new XMLHttpRequest();
  request.open(method, path);
  if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);
  if (json) request.setRequestHeader("Content-Type", "application/json");
  for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
  const abort = () => request.abort();
  signal?.addEventListener("abort", abort);
  request.upload.onprogress = ({ loaded, total }) => onUpload?.(loaded / total);
  request.upload.onload = () => signal?.removeEventListener("abort", abort);
  return new Promise((resolve, reject) => {
    const causes = form
      ? " It may be down, or the file may be too large or have changed: choose it again."
      : "";
    request.onload = () => resolve(request);
    request.onabort = () => reject(signal?.reason);
    request.onerror = () => reject(new Problem(`The request did not reach the service.${causes}`));
    request.send(json ? JSON.stringify(json) : form);
  });
}
