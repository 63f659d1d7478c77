import math
import random

import numpy as np

from routing import blocks
from routing.frames import load_frame
from routing.items import NewItem, add_items
from routing.runs import find_run
from tests.helpers import make_run


def test_a_frame_matches_the_items_after_each_batch_however_they_fall_into_blocks(db, monkeypatch):
    monkeypatch.setattr(blocks, "FEWEST_ITEMS", 5)
    run, draw, earlier = make_run("live", [], labels=["toxic", "threat"]), random.Random(1), []
    for size in (0, 2, 2, 3, 9, 1, 5, 1):
        batch = [
            NewItem(
                f"{run.item_count}-{row}",
                draw.choice(["hello", "idiot", "gay women", "stupid teenagers"]),
                [draw.random(), draw.choice([0.0, 0.5, math.nan])],
                draw.choices([-1, 0, 1], k=2),
            )
            for row in range(size)
        ]
        earlier.append(find_run("live"))
        add_items(run, batch)
        frame, items = load_frame(find_run("live")), list(run.items.order_by("position"))
        assert frame.key.tolist() == [item.key for item in items]
        assert list(frame.tier) == [item.tier for item in items]
        assert frame.lexicon.tolist() == [item.lexicon_hit for item in items]
        assert frame.in_group("gender").tolist() == ["gender" in item.groups for item in items]
        assert ["".join("01?"[each] for each in row) for row in frame.reference] == [
            i.reference for i in items
        ]
        np.testing.assert_array_equal(frame.scores.ravel(), [s for item in items for s in item.score_row])
    assert list(run.blocks.values_list("start", "stop").order_by("stop")) == [(0, 7), (7, 16), (16, 22)]
    # A report that read the run just before more arrived sees it as it was.
    assert [len(load_frame(each)) for each in earlier] == [0, 0, 2, 4, 7, 16, 17, 22]
