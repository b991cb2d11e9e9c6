"""Acting and learning, compiled. `learn_step` is the one update that every kind of world and call shares.

A state is a sequence of `tiles`, which are rows of cells, and its value is their mean. In a table it is one row.
`allowed` marks the actions that a client allows now, and is None where there is no client.
"""

from typing import Any

import numpy as np

from app.compiled import compiled_inline
from app.rl.records import DYNA_Q, EXPECTED_SARSA, NO_ACTION, Dynamics, Floats, Indexes, Mask, Records, Rule, Tables

QUIET_EPISODES = 1_000
# Bounds the cost of a planning step. A pair with more outcomes than this learns from real steps alone.
MOST_MEMORIES_OF_A_PAIR = 32
# Updates of overlapping tiles can feed each other without end. A table's values never come near this.
_LARGEST_VALUE = 1e100
_STRIDE = np.uint64(0x9E3779B97F4A7C15)


@compiled_inline
def _uniform(clock: Any) -> float:
    """Draws from [0, 1) with SplitMix64, whose whole state is one number and is stored with every step."""
    clock.random += _STRIDE
    bits = clock.random
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@compiled_inline
def _below(clock: Any, count: int) -> int:
    return int(_uniform(clock) * count) if count > 1 else 0


@compiled_inline
def fill_uniform(clock: Any, skipped: int, numbers: Floats) -> None:
    clock.random += np.uint64(skipped) * _STRIDE
    for index in range(len(numbers)):
        numbers[index] = _uniform(clock)


@compiled_inline
def _draw_outcome(first: Indexes, outcomes: Any, clock: Any, cell: int) -> int:
    low, count = int(first[cell]), int(first[cell + 1] - first[cell])
    draw = _uniform(clock) if count > 1 else 0.0
    # A binary search without a branch on the draw, which no processor could predict.
    while count > 1:
        half = count // 2
        low += half * (draw >= outcomes[low + half - 1].cumulative)
        count -= half
    return low


@compiled_inline
def epsilon_after(rule: Rule, episodes: int) -> float:
    if rule.epsilon_episodes == 0:
        return float(max(rule.epsilon_end, rule.epsilon_start * rule.epsilon_decay ** float(episodes)))
    if episodes >= rule.epsilon_episodes:
        return rule.epsilon_end
    return rule.epsilon_start + (rule.epsilon_end - rule.epsilon_start) * episodes / rule.epsilon_episodes


@compiled_inline
def begin_episode(world: Dynamics, rule: Rule, clock: Any) -> None:
    outcomes: Any = world.outcomes
    clock.state = outcomes[_draw_outcome(world.first, outcomes, clock, len(world.first) - 2)].next_state
    clock.epsilon = epsilon_after(rule, clock.episodes)
    clock.episode_steps = 0
    clock.episode_reward = 0.0
    clock.episode_change = 0.0


@compiled_inline
def _value(cells: Any, tiles: Any, action: int) -> float:
    total = cells[tiles[0], action].value
    for index in range(1, len(tiles)):
        total += cells[tiles[index], action].value
    return float(total / len(tiles))


@compiled_inline
def _is_open(cells: Any, tiles: Any, allowed: Mask | None, action: int) -> bool:
    if allowed is None:
        return bool(cells[tiles[0], action].offered)
    return bool(cells[tiles[0], action].offered & allowed[action])


@compiled_inline
def _best_value(cells: Any, tiles: Any, allowed: Mask | None) -> float:
    best = -np.inf
    for action in range(cells.shape[1]):
        if _is_open(cells, tiles, allowed, action):
            best = max(best, _value(cells, tiles, action))
    return best


@compiled_inline
def _mean_value(cells: Any, tiles: Any, allowed: Mask | None) -> float:
    total, count = 0.0, 0
    for action in range(cells.shape[1]):
        if _is_open(cells, tiles, allowed, action):
            total += _value(cells, tiles, action)
            count += 1
    return total / count


@compiled_inline
def _count_worth(cells: Any, tiles: Any, allowed: Mask | None, least: float) -> int:
    """Counts the open actions that are worth `least` or more."""
    count = 0
    for action in range(cells.shape[1]):
        count += _is_open(cells, tiles, allowed, action) & (_value(cells, tiles, action) >= least)
    return count


@compiled_inline
def choose(cells: Any, clock: Any, tiles: Any, allowed: Mask | None) -> tuple[int, bool]:
    """Returns an ε-greedy action, and whether it was picked by exploring."""
    explored = _uniform(clock) < clock.epsilon
    least = -np.inf if explored else _best_value(cells, tiles, allowed)
    rank = _below(clock, _count_worth(cells, tiles, allowed, least))
    chosen, passed = 0, 0
    for action in range(cells.shape[1]):
        passed += _is_open(cells, tiles, allowed, action) & (_value(cells, tiles, action) >= least)
        chosen += passed <= rank
    return chosen, explored


@compiled_inline
def decide(cells: Any, clock: Any, tiles: Indexes, allowed: Mask) -> tuple[int, bool, float]:
    """As `choose`, and also returns the probability that the action had."""
    action, explored = choose(cells, clock, tiles, allowed)
    best, chance = (
        _best_value(cells, tiles, allowed),
        clock.epsilon * (1 / _count_worth(cells, tiles, allowed, -np.inf)),
    )
    if _value(cells, tiles, action) >= best:
        chance += (1 - clock.epsilon) * (1 / _count_worth(cells, tiles, allowed, best))
    return action, explored, chance


@compiled_inline
def greedy(cells: Any, tiles: Indexes, allowed: Mask | None) -> tuple[int, float]:
    """Returns the first of the best actions, and its value."""
    chosen, best = NO_ACTION, -np.inf
    for action in range(cells.shape[1]):
        value = _value(cells, tiles, action)
        if _is_open(cells, tiles, allowed, action) and value > best:
            chosen, best = action, value
    return chosen, best


@compiled_inline
def _target(
    cells: Any, rule: Rule, epsilon: float, reward: float, terminated: bool, next_tiles: Any, allowed: Mask | None
) -> float:
    if terminated:
        return reward
    future = _best_value(cells, next_tiles, allowed)
    if rule.algorithm == EXPECTED_SARSA:
        future = (1 - epsilon) * future + epsilon * _mean_value(cells, next_tiles, allowed)
    return reward + rule.sign * rule.gamma * future


@compiled_inline
def _is_averaged(cell: Any, rule: Rule) -> bool:
    """Returns whether the value is a plain mean. Targets that hold other values go stale, so later ones weigh more."""
    return rule.averages and not cell.continued


@compiled_inline
def _correct(cell: Any, rule: Rule, clock: Any, error: float) -> None:
    alpha = rule.alpha if rule.alpha > 0 else float(cell.visits) ** (-1.0 if _is_averaged(cell, rule) else -0.6)
    change = alpha * error
    cell.value += change
    clock.episode_change = max(clock.episode_change, abs(change))


@compiled_inline
def _mark_unsaved(cells: Any, unsaved: Indexes, clock: Any, state: int, action: int) -> None:
    if not cells[state, action].unsaved:
        cells[state, action].unsaved = True
        unsaved[clock.n_unsaved] = state * cells.shape[1] + action
        clock.n_unsaved += 1


@compiled_inline
def _remember(cell: Any, memories: Any, clock: Any, step: Any) -> None:
    """Counts the step's outcome in Dyna-Q's model. Keeping only the last one would be wrong in a random world."""
    index, length = cell.memory, 0
    while index and (memories[index].next_state != step.next_state or memories[index].terminated != step.terminated):
        index, length = memories[index].link, length + 1
    if index == 0:
        if length == MOST_MEMORIES_OF_A_PAIR or clock.n_memories + 1 >= len(memories):
            cell.unmodelled = True
            return
        clock.n_memories += 1
        index = clock.n_memories
        new = memories[index]
        new.state, new.action, new.next_state = step.state, step.action, step.next_state
        new.terminated, new.link = step.terminated, cell.memory
        cell.memory = index
    memory = memories[index]
    memory.count += 1
    memory.mean_reward += (step.reward - memory.mean_reward) / memory.count


@compiled_inline
def _sample_memory(memories: Any, clock: Any, first: int) -> int:
    """Samples one memory of a chain, in proportion to its count."""
    total, index = 0, first
    while index:
        total, index = total + memories[index].count, memories[index].link
    draw, index = _below(clock, total), first
    while draw >= memories[index].count:
        draw, index = draw - memories[index].count, memories[index].link
    return index


@compiled_inline
def _plan(cells: Any, unsaved: Indexes, memories: Any, rule: Rule, clock: Any) -> None:
    for _ in range(rule.planning_steps):
        pair = memories[1 + _below(clock, clock.n_memories)]
        cell = cells[pair.state, pair.action]
        # A mean already counts each step once, and a replay would only add noise to it.
        if not cell.unmodelled and not _is_averaged(cell, rule):
            memory = memories[_sample_memory(memories, clock, cell.memory)]
            next_tiles = (np.int64(memory.next_state),)
            target = _target(cells, rule, clock.epsilon, memory.mean_reward, memory.terminated, next_tiles, None)
            _correct(cell, rule, clock, target - cell.value)
            _mark_unsaved(cells, unsaved, clock, pair.state, pair.action)


@compiled_inline
def history_row(episodes_before: int, stride: int) -> int:
    """Returns an episode's row. Every `stride`th episode is kept, and any other is overwritten by the next."""
    return (episodes_before + stride - 1) // stride


@compiled_inline
def _record_episode(history: Any, clock: Any) -> None:
    if history_row(clock.episodes, clock.history_stride) == len(history):
        for kept in range(len(history) // 2):
            history[kept] = history[2 * kept]
        clock.history_stride *= 2
    row = history[history_row(clock.episodes, clock.history_stride)]
    clock.episodes += 1
    row.episode, row.total_reward, row.steps = clock.episodes, clock.episode_reward, clock.episode_steps
    row.epsilon, row.max_change = clock.epsilon, clock.episode_change


@compiled_inline
def _for_first_mover(rule: Rule, steps_before: int, reward: float) -> float:
    """Returns a reward as it counts in an episode's return, which is that of the player who moved first."""
    return rule.sign * reward if steps_before & 1 else reward


@compiled_inline
def learn_step(
    world: Dynamics, tables: Tables, rule: Rule, step: Any, tiles: Any, next_tiles: Any, allowed: Mask | None
) -> None:
    """Learns from `step`, and writes the arithmetic into it. `allowed` is about the next state."""
    cells: Any = tables.cells
    clock = tables.clock
    step.q_before = _value(cells, tiles, step.action)
    step.target = _target(cells, rule, clock.epsilon, step.reward, step.terminated, next_tiles, allowed)
    step.td_error = step.target - step.q_before
    for tile in tiles:
        cell = cells[tile, step.action]
        cell.visits += 1
        cell.continued |= not step.terminated
        _correct(cell, rule, clock, step.td_error)
        if len(tiles) > 1:
            cell.value = min(max(cell.value, -_LARGEST_VALUE), _LARGEST_VALUE)
        _mark_unsaved(cells, tables.unsaved, clock, tile, step.action)
    step.q_after = _value(cells, tiles, step.action)
    if rule.algorithm == DYNA_Q:
        _remember(cells[step.state, step.action], tables.memories, clock, step)
        _plan(cells, tables.unsaved, tables.memories, rule, clock)

    clock.state = step.next_state
    clock.steps += 1
    clock.episode_reward += _for_first_mover(rule, clock.episode_steps, step.reward)
    clock.episode_steps += 1
    clock.rewarded |= step.reward != 0
    clock.found_best |= (step.reward >= world.best_reward) & (step.terminated >= world.best_terminates)
    step.truncated |= clock.episode_steps >= rule.max_steps and not step.terminated
    if step.terminated or step.truncated:
        _record_episode(tables.history, clock)


@compiled_inline
def learn(
    world: Dynamics, tables: Tables, rule: Rule, steps: Any, tiles: Indexes, next_tiles: Indexes, allowed: Mask
) -> None:
    """Learns from steps that the client took. `allowed` has a row per step, or just one."""
    cells: Any = tables.cells
    for index, step in enumerate(steps):
        next_allowed = allowed[min(index, len(allowed) - 1)]
        if not step.terminated:
            # Dyna-Q does not remember what was allowed, so a replay would count on actions that were not.
            for action in range(cells.shape[1]):
                if cells[next_tiles[index, 0], action].offered and not next_allowed[action]:
                    cells[tiles[index, 0], step.action].unmodelled = True
        learn_step(world, tables, rule, step, tiles[index], next_tiles[index], next_allowed)
        if step.terminated or step.truncated:
            begin_episode(world, rule, tables.clock)


@compiled_inline
def run(
    world: Dynamics,
    tables: Tables,
    rule: Rule,
    log: Records,
    n_steps: int,
    n_episodes: int,
    forced_action: int,
    tolerance: float,
    quiet: int,
) -> tuple[int, bool]:
    """Takes `n_steps`, unless `n_episodes` end or the values converge first. `log` has a row per step, or just one.

    `quiet` counts the episodes in a row that changed no value by more than `tolerance`. It is returned, with
    whether the values have converged.
    """
    outcomes: Any = world.outcomes
    clock, last_episode = tables.clock, tables.clock.episodes + n_episodes
    for index in range(n_steps):
        step: Any = log[min(index, len(log) - 1)]
        step.state, step.action, step.explored = clock.state, forced_action, False
        if forced_action == NO_ACTION:
            step.action, step.explored = choose(tables.cells, clock, (step.state,), None)
        cell = step.state * tables.cells.shape[1] + step.action
        outcome = outcomes[_draw_outcome(world.first, outcomes, clock, cell)]
        step.reward, step.next_state = outcome.reward, outcome.next_state
        step.terminated, step.truncated = outcome.terminated, False
        learn_step(world, tables, rule, step, (step.state,), (step.next_state,), None)
        if step.terminated or step.truncated:
            learned = clock.rewarded and clock.found_best
            quiet = quiet + 1 if learned and clock.episode_change <= tolerance else 0
            epsilon_before = clock.epsilon
            begin_episode(world, rule, clock)
            if quiet >= QUIET_EPISODES and clock.epsilon >= epsilon_before:
                return quiet, True
            if clock.episodes == last_episode:
                break
    return quiet, False


@compiled_inline
def play(
    world: Dynamics, policy: Indexes, rule: Rule, clock: Any, returns: Floats, route: Indexes, most_steps: int
) -> tuple[int, int]:
    """Runs an episode of `policy` for each of `returns`, unless `most_steps` run out first. `clock` counts both.

    Returns how many episodes were truncated, and how many states of the first were written to `route`.
    """
    outcomes: Any = world.outcomes
    n_actions, truncated, route_length = (len(world.first) - 2) // len(policy), 0, 0
    while clock.episodes < len(returns) and clock.steps <= most_steps:
        outcome = outcomes[_draw_outcome(world.first, outcomes, clock, len(world.first) - 2)]
        for taken in range(rule.max_steps + 1):
            state = outcome.next_state
            if clock.episodes == 0:
                route[taken], route_length = state, taken + 1
            if outcome.terminated or taken == rule.max_steps:
                break
            outcome = outcomes[_draw_outcome(world.first, outcomes, clock, state * n_actions + policy[state])]
            returns[clock.episodes] += _for_first_mover(rule, taken, outcome.reward)
            clock.steps += 1
        truncated += not outcome.terminated
        clock.episodes += 1
    return truncated, route_length
