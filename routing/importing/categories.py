"""Tiers and identity groups as a file spells them."""

import re
from collections import Counter
from functools import lru_cache

from routing.files import cells, limits
from routing.files.headers import header_key
from routing.policy import ANY, FLAGGED, HUMAN_REVIEW, TIERS

# The group of a column that only says whether there is a mention.
MENTIONED = "mentioned"


def tiers_in(cell: str) -> list[str]:
    key = header_key(cell)
    if key in cells.NO_VALUE:
        return []
    # In every report `flagged` means all tiers but `allow`, so it cannot be one of them.
    return [HUMAN_REVIEW if key == FLAGGED else key if key in TIERS else " ".join(cell.split())]


def groups_in(cell: str) -> list[str]:
    groups = []
    for part in re.split("[;|,]", cell.strip().removeprefix("[").removesuffix("]")):
        name = " ".join(part.strip().strip("'\"").split())
        if name.lower() in (ANY, "each"):
            raise ValueError("cannot name a group: reports use that word for all groups. Rename it.")
        if name.lower() in ("1", "1.0", "true", "yes"):
            groups.append(MENTIONED)
        elif name.lower() not in (*cells.NO_NUMBER, "0", "0.0", "false", "no"):
            groups.append(name)
    return groups


class Category:
    """The names in one column. Those that differ in letter case alone become the commonest of them."""

    def __init__(self, field: str) -> None:
        self.names_in = lru_cache(maxsize=1000)(tiers_in if field == "tier" else groups_in)
        self.most = limits.MAX_TIERS if field == "tier" else limits.MAX_GROUPS
        self.counts: Counter[str] = Counter()
        self.keys: set[str] = set()
        self.usual: dict[str, str] = {}

    def note(self, cell: str) -> None:
        for name in self.names_in(cell):
            if name not in self.counts:
                cells.check_text(name, limits.MAX_NAME_LENGTH)
                if not name.isprintable():
                    raise ValueError("has a control character. Remove it.")
                self.keys.add(header_key(name))
                if len(self.keys) > self.most:
                    raise ValueError(f"is over the limit of {self.most} different values. Check the column.")
            self.counts[name] += 1

    def names(self, cell: str) -> list[str]:
        """Call it once every cell has been noted."""
        self.usual = self.usual or cells.usual_spellings(self.counts, header_key)
        return list(dict.fromkeys(self.usual[name] for name in self.names_in(cell)))
