// Calls the public API. `act` is something that the user did, and shows its curl command; `get` and `send` do not.

import { addCommand } from "./commands.js";
import { curlCommand } from "./curl.js";
import { Refusal } from "./faults.js";
import { parse, stringify } from "./json.js";
import { askForKey, currentKey } from "./key.js";
import { isChinese, t } from "./language.js";
import { sendFile } from "./transfer.js";

/** A tag for templates that escapes what is put in: path`models/${name}`. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

function urlOf(route, query = {}) {
  const url = new URL(`v1/${route}`, location.href);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) if (value !== undefined) url.searchParams.append(name, value);
  }
  return url.href;
}

async function fetched(url, { method, json, file, accept, prefer, signal }, key) {
  const headers = {
    "accept-language": isChinese() ? "zh" : "en",
    ...(key && { authorization: `Bearer ${key}` }),
    ...(accept && { accept }),
    ...(prefer && { prefer }),
    ...(json && { "content-type": "application/json" }),
  };
  try {
    return await (file ? sendFile(url, { method, headers, file }) : fetch(url, { method, headers, body: json, signal }));
  } catch (error) {
    if (error === "abort") throw new Refusal({ detail: t("The upload was cancelled.") });
    const detail = file ? t("The file could not be sent. If it has changed, choose it again.") : null;
    throw new Refusal({ detail: detail ?? t("The service does not answer. Is it still running?") });
  }
}

/** The Response, or a thrown Refusal. Options: query, body, file, accept, prefer, signal; for curl, shown and saveAs. */
export async function request(method, route, { query, body, shown, ...options } = {}) {
  const url = urlOf(route, query);
  const sent = { method, json: body && stringify(body), ...options };
  for (;;) {
    const key = currentKey();
    if (shown) addCommand(curlCommand({ ...sent, url, needsKey: key !== null }));
    const reply = await fetched(url, sent, key);
    if (reply.ok) return reply;
    const problem = await reply.json().catch(() => ({ detail: `${reply.status} ${reply.statusText}` }));
    const wantsKey = reply.status === 401 || (reply.status === 403 && key !== null); // A predict key is not enough.
    if (!wantsKey || !(await askForKey(key))) throw new Refusal(problem);
  }
}

export async function send(method, route, options) {
  const reply = await request(method, route, options);
  return reply.status === 204 ? null : reply.json();
}

export const act = (method, route, options) => send(method, route, { ...options, shown: true });

export const get = (route, query) => send("GET", route, { query });

export const getSchemas = async (route) => parse(await (await request("GET", route)).text());
