import numpy as np

from routing.items import NewItem
from routing.policy import default_policy
from tests.helpers import make_run

LABELS = ("threat", "toxic")
FLOOD = """
[[rules]]
id = "unsure-identity"
tier = "human_review"
when = [{ identity = true }, { label = "max", below = 0.95 }]
"""


def generated_items(count=600, *, seed=0, first=0, noise=1.0):
    """Every fourth mentions an identity. The labels depend on the item alone, and the scores on the seed."""
    random, items = np.random.default_rng(seed), []
    for number in range(first, first + count):
        reference = [int(number % 15 == 0), int(number % 3 == 0)]
        scores = 1 / (1 + np.exp(-random.normal(5 * np.array(reference) - 3, 1.5 * noise)))
        text = f"Comment number{number}{' about women' * (number % 4 == 0)}"
        items.append(NewItem(f"item-{number}", text, scores.round(4).tolist(), reference))
    return items


def generated_run(name, count=600, **settings):
    return make_run(name, generated_items(count, **settings), labels=LABELS)


def policy_toml(extra=""):
    return default_policy().for_labels(LABELS).to_toml() + extra
