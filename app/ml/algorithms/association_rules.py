"""Association rules."""

from app.limits import Limits
from app.ml.algorithms._eclat import frequent_itemsets
from app.ml.baskets.layouts import Baskets
from app.ml.rules.algorithm import RuleMiner
from app.ml.rules.rules import RuleParams, Rules, rules_of


class AssociationRules(RuleMiner[RuleParams]):
    """Items that are often together, as rules like "who buys nappies buys beer", with support, confidence and lift."""

    name = "association_rules"
    params = RuleParams

    def mine(self, params: RuleParams, baskets: Baskets, limits: Limits) -> Rules:
        itemsets = frequent_itemsets(baskets, params.min_support, params.max_length, limits.max_itemsets)
        return rules_of(itemsets, params, limits.max_rules)
