"""A bandit's actions. Each has an arm, its index in the model, which it keeps while it is retired."""

from collections.abc import Iterable, Sequence

from app.errors import InvalidInput, OverLimit, listed, shown
from app.messages import tr
from app.rl.bandit.requests import BanditEnvironment
from app.rl.fields import Label

MOST_ARMS = 200


class Arms:
    def __init__(self, labels: Sequence[Label], environment: BanditEnvironment) -> None:
        self.labels = list(labels)
        # JSON's keys are strings, so a budget names the action 7 as "7".
        self.by_name = {str(label): arm for arm, label in enumerate(labels)}
        self.active = [self.by_name[str(action)] for action in environment.actions]
        self._offered = environment.actions
        self.budgets = {self.find(name, "/environment/budgets"): budget for name, budget in environment.budgets.items()}

    def find(self, action: Label, pointer: str | None = None) -> int:
        """Returns the arm of an action, which may be retired."""
        if (arm := self.by_name.get(str(action))) is None:
            detail = tr(
                "Unknown action {action}. The actions are {actions}.",
                action=shown(action),
                actions=listed(self._offered, 25),
            )
            raise InvalidInput(detail, pointer=pointer)
        return arm

    def allowed(self, actions: Iterable[Label] | None) -> list[int]:
        """Returns the arms of those `actions` that are not retired, in the environment's order."""
        if actions is None:
            return self.active
        wanted = {self.find(action, "/actions") for action in actions}
        return [arm for arm in self.active if arm in wanted]


def assigned(labels: Sequence[Label], actions: Sequence[Label], most: int, busy: set[int]) -> list[Label]:
    """Returns each arm's label once `actions` all have one. Past `most` arms, a retired one that is not `busy` goes."""
    wanted = {str(action): action for action in actions}
    free = [arm for arm, label in enumerate(labels) if str(label) not in wanted and arm not in busy]
    result = [wanted.pop(str(label), label) for label in labels]
    for action in wanted.values():
        if len(result) < most:
            result.append(action)
        elif free:
            result[free.pop(0)] = action
        else:
            detail = tr(
                "This bandit has room for {limit} actions, counting the retired ones whose decisions can still get a "
                "reward. The most is {most}; with many features, the limit max_rl_bandit_values lowers it.",
                limit=max(most, len(labels)),
                most=MOST_ARMS,
            )
            raise OverLimit(detail, pointer="/environment/actions")
    return result
