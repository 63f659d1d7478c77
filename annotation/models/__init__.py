from annotation.models.guideline import Guideline
from annotation.models.study import Member, Stratum, Study, Unit

__all__ = ["Guideline", "Member", "Stratum", "Study", "Unit"]
