// The page of an agent that controls a machine: train it, and watch an episode.

import { act, send } from "../lib/api.js";
import { button, card, h } from "../lib/dom.js";
import { attempt } from "../lib/faults.js";
import { number } from "../lib/format.js";
import { t } from "../lib/language.js";
import { sessionHeading, verdict } from "./frame.js";
import { Learner } from "./learner.js";
import { newPlayer } from "./player.js";
import { routeOf } from "./sessions.js";

// A session may allow episodes far longer than one `act` can ask about.
const MOST_MOVES_NAMED = 1000;

function score({ episodes, mean_return }, { solvedAt }, isUntrained) {
  const isSolved = mean_return >= solvedAt;
  return verdict(
    isSolved,
    isSolved ? t("Solved") : isUntrained ? t("It has not been trained yet") : t("Not solved yet"),
    t("It averages {score} over {episodes} episodes, and {threshold} counts as solved.", {
      score: number(mean_return),
      episodes,
      threshold: solvedAt,
    }),
  );
}

export function controlPage(session, world) {
  const route = routeOf(session);
  let seed = 0;

  async function watch(call) {
    const tried = await call("POST", `${route}/evaluate`, { body: { episodes: 1, seed } });
    const states = tried.route.slice(0, -1).slice(0, MOST_MOVES_NAMED);
    const { decisions } = await send("POST", `${route}/act`, { body: { states, explore: false } });
    const moves = decisions.map(({ action }) => world.moves[session.actions.indexOf(action)]);
    player.show({ route: tried.route, moves, ending: world.ending(tried) });
  }

  function watchAnother() {
    seed += 1;
    return watch(act);
  }

  const player = newPlayer(
    world,
    button(t("Another start"), () => attempt(player.element, watchAnother)),
  );
  const learner = new Learner(session, async ({ steps }) => {
    const [tried] = await Promise.all([send("POST", `${route}/evaluate`), watch(send)]);
    return score(tried, world, steps === 0);
  });
  return [
    sessionHeading(session, world.task),
    h("div.columns", card(t("An episode, without exploring"), player.element), learner.card),
    learner.pictures.element,
  ];
}
