// One agent, on the page that suits its world.

import { banditPage } from "../agents/bandit.js";
import { controlPage } from "../agents/control.js";
import { gamePage } from "../agents/game.js";
import { generalPage } from "../agents/general.js";
import { controlWorlds } from "../agents/scenes.js";
import { isMaze, routeOf } from "../agents/sessions.js";
import { mazePage } from "../maze/page.js";

export async function agentView(id, open) {
  const session = await open(routeOf({ id }));
  const { kind, id: worldId } = session.environment;
  const controlWorld = controlWorlds()[worldId];
  if (isMaze(session)) return mazePage(session);
  if (controlWorld) return controlPage(session, controlWorld);
  return ({ bandit: banditPage, tic_tac_toe: gamePage }[kind] ?? generalPage)(session);
}
