// Trains a classifier and asks it about a flower, with every path, field and parameter checked by the compiler.

import createClient from "openapi-fetch";
import type { components, operations, paths } from "./learnd.js";

export type ClassifierRequest = operations["train_classifier"]["requestBody"]["content"]["application/json"];
type Problem = components["schemas"]["Problem"];

function answerOf<Data>({ data, error }: { data?: Data; error?: Problem }): Data {
  if (data === undefined) throw new Error(error?.detail);
  return data;
}

export function connect(baseUrl: string, key?: string) {
  const api = createClient<paths>({ baseUrl, headers: key ? { authorization: `Bearer ${key}` } : {} });

  async function train(body: ClassifierRequest) {
    let model = answerOf(await api.POST("/v1/classifiers", { body }));
    while (model.status === "queued" || model.status === "training") {
      await new Promise((resolve) => setTimeout(resolve, 500));
      model = answerOf(await api.GET("/v1/models/{model}", { params: { path: { model: model.id } } }));
    }
    if (model.error) throw new Error(model.error.detail);
    return model;
  }

  async function predict(model: string, rows: Record<string, unknown>[]) {
    const reply = answerOf(
      await api.POST("/v1/classifiers/{model}/predict", { params: { path: { model } }, body: { rows } }),
    );
    // The route can also answer in CSV, so its type admits a string.
    if (typeof reply === "string") throw new Error("Expected JSON.");
    return reply.predictions;
  }

  return { train, predict };
}
