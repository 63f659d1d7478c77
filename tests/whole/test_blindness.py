"""Searches everything that an annotator of an open study can get."""

import re

import numpy as np
from django.db.models import F, Value
from django.db.models.functions import Concat
from django.utils.html import escape

from annotation.models import Ruling, Task
from routing.models import Item
from tests.annotation.helpers import all_answers
from tests.helpers import browser_of
from tests.whole.world import MARKUP, crawl

OTHERS_WORK = ("othersnotemark", "rulingmark", "goldmark")
LABELLING = re.compile(r"/label/|/studies/audit/(claim|latest)/")


def leaks(world, replies):
    """(mark, path) wherever a sampled item is named or another person's work shows."""
    sampled = set(world.study.units.values_list("item__position", flat=True))
    found = set()
    for (_, path), (_, body) in replies.items():
        for kind, number in re.findall(r"(id|text|author|link|metadata)(\d+)mark", body):
            if int(number) in sampled and not (kind == "text" and LABELLING.search(path)):
                found.add((kind, path))
        found |= {(mark, path) for mark in OTHERS_WORK if mark in body}
        if (
            re.search(r"false_positive_(no_)?lexicon|false positives with(out)? a lexicon hit", body, re.I)
            and "audit" in path
        ):
            found.add(("stratum", path))
    return found


def test_the_search_finds_every_mark_for_someone_who_is_not_blind(world):
    found = leaks(world, crawl(world, browser_of(world.people["admin"])))
    assert {mark for mark, _ in found} == {
        "id",
        "text",
        "author",
        "link",
        "metadata",
        "stratum",
        *OTHERS_WORK,
    }


def test_an_annotator_with_every_other_role_finds_nothing_of_the_study(world):
    replies = crawl(world, browser_of(world.people["blind"]))
    assert leaks(world, replies) == set()
    assert re.search(r"id\d+mark", replies["get", "/runs/word/export.csv"][1])


def test_nothing_an_annotator_gets_depends_on_what_is_hidden(world):
    """A score could hide in any form, so this changes all of them and looks for any difference at all."""
    user = world.people["annotator"]

    def everything():
        replies = crawl(world, browser_of(user))
        assert leaks(world, replies) == set()
        return {call: re.sub(r"\b(\w{64}|[a-p]{32})\b", "TOKEN", body) for call, (_, body) in replies.items()}

    before = everything()
    assert escape(MARKUP) in before["post", "/label/audit/next/"]
    Item.objects.update(
        external_id=Concat(Value("changed-"), F("external_id")),
        scores=np.array([0.987, 0.654]).tobytes(),
        reference="?1",
        tier="auto_action",
        lexicon_hit=~F("lexicon_hit"),
        groups=["age"],
        author="someone else",
    )
    world.study.strata.update(population=F("population") + 1)
    world.study.units.update(stratum=world.study.strata.first())
    for task in Task.objects.exclude(member__user=user):
        task.answers = all_answers(world.study, task.answers != all_answers(world.study, True))
        task.save()
    Ruling.objects.update(answers=all_answers(world.study, False))
    assert everything() == before
