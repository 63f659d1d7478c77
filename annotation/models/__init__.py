from annotation.models.guideline import Guideline
from annotation.models.study import Member, Sighting, Stratum, Study, Unit, Withheld
from annotation.models.task import EarlierLabel, Gold, Kind, Ruling, Task

__all__ = [
    "EarlierLabel",
    "Gold",
    "Guideline",
    "Kind",
    "Member",
    "Ruling",
    "Sighting",
    "Stratum",
    "Study",
    "Task",
    "Unit",
    "Withheld",
]
