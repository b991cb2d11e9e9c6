"""Runs a control world, compiled: as `loop.run` and `loop.play` do, with equations in place of a transition table."""

from typing import Any

from app.compiled import compiled_inline
from app.rl import loop
from app.rl.physics import System, advance
from app.rl.records import NO_ACTION, Dynamics, Floats, Indexes, Records, Rule, Tables, Tiling
from app.rl.tiling import locate


@compiled_inline
def draw_start(system: System, clock: Any, point: Floats) -> None:
    loop.fill_uniform(clock, 0, point)
    for index in range(len(point)):
        low, high = system.lowest_start[index], system.highest_start[index]
        point[index] = low + (high - low) * point[index]


@compiled_inline
def _copy(source: Any, target: Any) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@compiled_inline
def run(
    world: Dynamics,
    system: System,
    tiling: Tiling,
    tables: Tables,
    rule: Rule,
    point: Floats,
    tiles: Indexes,
    log: Records,
    logged_points: Floats,
    n_steps: int,
    n_episodes: int,
    forced_action: int,
) -> None:
    """Takes `n_steps` from `point`, unless `n_episodes` end first. `tiles` is room for those of two states.

    `log` has a row per step, or just one. So has `logged_points`, for the points before and after the step.
    """
    clock, last_episode = tables.clock, tables.clock.episodes + n_episodes
    here, there = tiles[0], tiles[1]
    locate(tiling, point, here)
    for index in range(n_steps):
        row = min(index, len(log) - 1)
        step: Any = log[row]
        step.action, step.explored, step.truncated = forced_action, False, False
        if forced_action == NO_ACTION:
            step.action, step.explored = loop.choose(tables.cells, clock, here, None)
        _copy(point, logged_points[0, row])
        step.reward, step.terminated = advance(system.equations, point, step.action)
        _copy(point, logged_points[1, row])
        locate(tiling, point, there)
        loop.learn_step(world, tables, rule, step, here, there, None)
        here, there = there, here
        if step.terminated or step.truncated:
            loop.begin_episode(world, rule, clock)
            draw_start(system, clock, point)
            locate(tiling, point, here)
            if clock.episodes == last_episode:
                break


@compiled_inline
def play(
    system: System,
    tiling: Tiling,
    cells: Records,
    point: Floats,
    tiles: Indexes,
    rule: Rule,
    clock: Any,
    returns: Floats,
    route: Floats,
    most_steps: int,
) -> tuple[int, int]:
    """Runs greedy episodes, as `loop.play` does. `point` and `tiles` are room to work in."""
    truncated, route_length = 0, 0
    while clock.episodes < len(returns) and clock.steps <= most_steps:
        draw_start(system, clock, point)
        terminated = False
        for taken in range(rule.max_steps + 1):
            if clock.episodes == 0:
                _copy(point, route[taken])
                route_length = taken + 1
            if terminated or taken == rule.max_steps:
                break
            locate(tiling, point, tiles)
            reward, terminated = advance(system.equations, point, loop.greedy(cells, tiles, None)[0])
            returns[clock.episodes] += reward
            clock.steps += 1
        truncated += not terminated
        clock.episodes += 1
    return truncated, route_length
