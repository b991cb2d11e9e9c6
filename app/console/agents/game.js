// The page of a tic-tac-toe agent: train it by self-play, and play against it.

import { act, get } from "../lib/api.js";
import { button, card, fill, h } from "../lib/dom.js";
import { draft } from "../lib/drafts.js";
import { attempt } from "../lib/faults.js";
import { radios } from "../lib/fields.js";
import { t } from "../lib/language.js";
import { focusByArrows } from "../maze/arrow-keys.js";
import { sessionHeading, verdict } from "./frame.js";
import { Learner } from "./learner.js";
import { routeOf } from "./sessions.js";

const EMPTY = ".........";
const LINES = ["012", "345", "678", "036", "147", "258", "048", "246"].map((line) => [...line].map(Number));

const moverOf = (board) => (board.replaceAll(".", "").length % 2 ? "O" : "X");
const winningLine = (board) => LINES.find((line) => /XXX|OOO/.test(line.map((square) => board[square]).join("")));
const isOver = (board) => Boolean(winningLine(board)) || !board.includes(".");
const played = (board, square) => [...board].with(square, moverOf(board)).join("");
const placeOf = (square) => ({ row: Math.floor(square / 3) + 1, column: (square % 3) + 1 });

function standing({ board, side, reply }) {
  if (winningLine(board)) return moverOf(board) === side ? t("The agent wins.") : t("You win!");
  if (isOver(board)) return t("A draw.");
  if (moverOf(board) !== side) return t("The agent's move.");
  const last = reply === undefined ? "" : t("It took row {row}, column {column}.", placeOf(reply));
  return `${last} ${t("Your move.")}`;
}

function newGame(session) {
  const kept = draft(`game:${session.id}`);
  let game = kept.get() ?? { board: EMPTY, side: "X" };
  const squares = [...EMPTY].map((_, square) => button("", () => move(square)));
  const grid = h("div.noughts", { role: "group", "aria-label": t("Board") }, squares);
  const status = h("p.standing", { role: "status" });

  function show(next) {
    kept.set((game = next));
    const line = winningLine(game.board);
    squares.forEach((each, square) => {
      const mark = game.board[square].replace(".", "");
      each.className = [mark, line?.includes(square) ? "won" : ""].join(" ");
      each.ariaLabel = t("Row {row}, column {column}: {square}", { ...placeOf(square), square: mark || t("free") });
      each.ariaDisabled = Boolean(mark) || isOver(game.board);
      fill(each, mark);
    });
    fill(status, standing(game));
  }

  // It goes on until the agent has answered the game on show, since a new one may begin while it thinks.
  async function answer() {
    while (!isOver(game.board) && moverOf(game.board) !== game.side) {
      const asked = game;
      const { action } = await act("POST", `${routeOf(session)}/act`, { body: { state: asked.board, explore: false } });
      if (game === asked) show({ ...game, board: played(game.board, action), reply: action });
    }
  }

  function goOn(next) {
    show(next);
    attempt(element, answer);
  }

  function move(square) {
    const { board, side } = game;
    const isAllowed = board[square] === "." && moverOf(board) === side && !isOver(board);
    goOn(isAllowed ? { side, board: played(board, square) } : game);
  }

  const begin = (side = game.side) => goOn({ board: EMPTY, side });
  const choices = [
    ["X", t("X, and move first")],
    ["O", t("O, and move second")],
  ];
  const element = h(
    "div.stack",
    grid,
    status,
    h(
      "div.inline",
      radios({ label: t("You play"), choices, value: game.side, onchange: begin }),
      button(t("New game"), () => begin()),
    ),
  );
  focusByArrows(grid, () => 3);
  goOn(game);
  return element;
}

async function strength(session) {
  if (!session.steps)
    return verdict(false, t("It has not been trained yet"), t("Beat it now, then train it and try again."));
  const { policy_value: first, second_policy_value: second } = await get(`${routeOf(session)}/optimal`);
  if (first >= 0 && second >= 0) {
    return verdict(true, t("It cannot be beaten"), t("That was checked against every way to play, on both sides."));
  }
  return verdict(
    false,
    t("It can still be beaten"),
    first < 0 && t("There is a way to win as O."),
    second < 0 && t("There is a way to win as X."),
  );
}

export function gamePage(session) {
  const learner = new Learner(session, strength);
  return [
    sessionHeading(session, t("One agent learns both sides by playing against itself. An episode is one game.")),
    h("div.columns", card(t("Play against it"), newGame(session)), learner.card),
    learner.pictures.element,
  ];
}
