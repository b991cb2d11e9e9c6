// Makes a grid of buttons one stop for Tab, within which the arrow keys move.

const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

export const stopTabAt = (grid, stop = grid.firstChild) =>
  [...grid.children].forEach((each) => (each.tabIndex = each === stop ? 0 : -1));

/** `width()` gives the number of columns. */
export function focusByArrows(grid, width) {
  stopTabAt(grid);
  grid.addEventListener("focusin", ({ target }) => stopTabAt(grid, target));
  grid.addEventListener("keydown", (event) => {
    if (!MOVES[event.key]) return;
    event.preventDefault();
    const [index, [down, right]] = [[...grid.children].indexOf(event.target), MOVES[event.key]];
    const column = (index % width()) + right;
    if (column >= 0 && column < width()) grid.children[index + down * width() + right]?.focus();
  });
}
