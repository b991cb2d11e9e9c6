// The worked examples whose result is a few sums. The service does them, and keeps nothing.

import { algorithmNames, routeOf, SESSIONS } from "../agents/sessions.js";
import { act, get, path, send } from "../lib/api.js";
import { h, pause, table } from "../lib/dom.js";
import { Refusal } from "../lib/faults.js";
import { number } from "../lib/format.js";
import { t } from "../lib/language.js";
import { equations } from "../maze/arithmetic.js";
import { moveName } from "../maze/board.js";
import { exampleTable } from "./tables.js";

const POLL_MS = 250;

const point = (values) => `(${values.map(number).join(", ")})`;

async function confusionMatrix() {
  const labels = await exampleTable("labels");
  const scores = await act("POST", "metrics/classification", { body: labels });
  const [[tn, fp], [fn, tp]] = scores.confusion_matrix;
  const [precision, recall] = [number(scores.precision), number(scores.recall)];
  const sums = [
    [t("Accuracy"), `(${tp} + ${tn}) / ${scores.n_rows}`, scores.accuracy],
    [t("Precision"), `${tp} / (${tp} + ${fp})`, scores.precision],
    [t("Recall"), `${tp} / (${tp} + ${fn})`, scores.recall],
    ["F1", `2 × ${precision} × ${recall} / (${precision} + ${recall})`, scores.f1],
  ];
  return [
    h(
      "p",
      t("The true labels are {truth}, and the predictions {guesses}.", {
        truth: labels.y_true.join(" "),
        guesses: labels.y_pred.join(" "),
      }),
    ),
    table(
      ["", t("Predicted {label}", { label: 0 }), t("Predicted {label}", { label: 1 })],
      scores.confusion_matrix.map((row, label) => [t("Truly {label}", { label }), ...row]),
    ),
    table(
      ["", t("By hand"), t("Result")],
      sums.map(([name, sum, result]) => [name, sum, h("strong", number(result))]),
    ),
  ];
}

async function kMeansStep() {
  const dataset = await exampleTable("customers");
  const init = [
    [1, 2],
    [8, 20],
  ];
  const body = { dataset, params: { init, max_iter: 1, trace: true }, preprocess: { scale: "none" } };
  const model = await act("POST", "clusterers", { body });
  const { summary } = await trained(model).finally(() => send("DELETE", path`models/${model.id}`));
  const [{ distances, labels, centers }] = summary.trace;
  const centre = (cluster) => t("Distance to {centre}", { centre: point(init[cluster]) });
  return [
    h("p", t("Each customer joins the nearer centre. Then each centre moves to the mean of its customers.")),
    table(
      [`(${dataset.columns.join(", ")})`, centre(0), centre(1), t("Joins cluster")],
      dataset.rows.map((row, index) => [point(row), ...distances[index].map(number), labels[index]]),
    ),
    centers.map((to, cluster) =>
      h("p", h("strong", t("Centre {cluster} moves to {point}.", { cluster, point: point(to) }))),
    ),
  ];
}

/** On a busy service, a model is answered before it is ready. */
async function trained(model) {
  while (model.status !== "ready") {
    if (model.error) throw new Refusal(model.error);
    await pause(POLL_MS);
    model = await get(path`models/${model.id}`);
  }
  return model;
}

async function withSession(body, use) {
  const route = routeOf(await act("POST", SESSIONS, { body }));
  return use(route).finally(() => send("DELETE", route));
}

function oneUpdate() {
  const [agent, known, next, reward] = [{ alpha: 0.2, gamma: 0.9 }, 10, 12, 5];
  return withSession({ environment: { kind: "external", actions: ["left", "right"] }, agent }, async (route) => {
    const cells = [
      { state: "here", action: "right", value: known },
      { state: "there", action: "left", value: next },
    ];
    await act("PATCH", `${route}/q-table`, { body: { cells } });
    const body = { state: "here", action: "right", reward, next_state: "there" };
    const [step] = (await act("POST", `${route}/learn`, { body })).transitions;
    const story = t(
      "A move with Q = {known} earns {reward}, and leads to a state whose best move is worth {next}. α is {alpha} and γ is {gamma}.",
      {
        known,
        reward,
        next,
        ...agent,
      },
    );
    return [h("p", story), equations(step, agent, next)];
  });
}

function epsilonGreedy() {
  const [values, epsilons] = [{ up: 8, down: 5, left: 7 }, [0.3, 0.05]];
  const actions = Object.keys(values);
  return withSession({ environment: { kind: "external", actions } }, async (route) => {
    const cells = actions.map((action) => ({ state: "here", action, value: values[action] }));
    await act("PATCH", `${route}/q-table`, { body: { cells } });
    const chances = [];
    for (const epsilon of epsilons) {
      await act("PATCH", route, { body: { agent: { epsilon } } });
      chances.push((await act("GET", `${route}/policy`)).items[0].probabilities);
    }
    return [
      h("p", t("Each of the 3 actions gets ε / 3, and the best one gets the remaining 1 − ε as well.")),
      table(
        [t("Action"), "Q", ...epsilons.map((epsilon) => t("Chance at ε = {epsilon}", { epsilon }))],
        actions.map((action) => [moveName(action), values[action], ...chances.map((each) => each[action].toFixed(3))]),
      ),
    ];
  });
}

async function cliff() {
  const [episodes, late] = [2000, 1000];
  const row = (algorithm) => {
    const agent = { algorithm, alpha: 0.5, gamma: 1, epsilon: 0.1 };
    return withSession({ environment: { kind: "gymnasium", id: "CliffWalking-v1" }, agent }, async (route) => {
      await act("POST", `${route}/train`, { body: { episodes } });
      const { items } = await get(`${route}/history`, { offset: episodes - late, limit: late });
      const exploring = items.reduce((sum, episode) => sum + episode.return, 0) / items.length;
      const greedy = (await act("POST", `${route}/evaluate`)).mean_return;
      return [algorithmNames()[algorithm], greedy.toFixed(0), exploring.toFixed(0)];
    });
  };
  return [
    h(
      "p",
      t(
        "Each step costs 1, and a fall from the cliff 100. Q-learning finds the shortest way, along the edge. Expected SARSA knows that it explores, and keeps away from it.",
      ),
    ),
    table(
      ["", t("Mean return, without exploring"), t("While exploring")],
      await Promise.all(["q_learning", "expected_sarsa"].map(row)),
    ),
  ];
}

export const byHand = () => [
  {
    title: t("A confusion matrix"),
    about: t("Accuracy, precision, recall and F1 from ten predictions."),
    sums: confusionMatrix,
  },
  { title: t("One round of k-means"), about: t("Measure, assign and move, with four customers."), sums: kMeansStep },
  { title: t("One Q-learning update"), about: t("A target, an error and a new value."), sums: oneUpdate },
  { title: t("ε-greedy"), about: t("The chance of each action."), sums: epsilonGreedy },
];

export const cliffExample = () => ({
  title: t("The cliff"),
  about: t("The shortest way is not the safest."),
  sums: cliff,
});
