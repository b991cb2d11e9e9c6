"""The training request of rulesets."""

from app.ml.baskets.request import BasketRequest
from app.ml.rules.rules import RuleParams


class RulesetRequest(BasketRequest):
    params: RuleParams
