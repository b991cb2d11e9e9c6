"""A small table with every kind of column."""

import random

_CHANCE = random.Random(0)
_NOTES = ["the food was very good", "slow and cold, not good", "很好吃，送得也快", "it was too late and cold"]
ROWS = [
    {
        "x": round(_CHANCE.gauss(row % 3 * 3, 1), 2),
        "z": round(_CHANCE.gauss(0, 1), 2) if row != 1 else None,
        "kind": _CHANCE.choice("abc"),
        "day": f"2024-{_CHANCE.randint(1, 12):02}-{_CHANCE.randint(1, 28):02}",
        "note": _CHANCE.choice(_NOTES),
        "ok": _CHANCE.random() < 0.5,
        "price": round(_CHANCE.uniform(1, 9), 1),
        "y": "pqr"[row % 3],
    }
    for row in range(45)
]
BASKETS = [["beer", "nappies"], ["milk", "bread", "jam"], ["beer", "nappies", "milk"], ["bread", "jam"]] * 5
ORDERS = [
    {"who": who, "what": what, "stars": 1 + (who + at) % 5, "when": who + at}
    for who, basket in enumerate(BASKETS)
    for at, what in enumerate(basket)
]
