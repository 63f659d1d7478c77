"""Reading a guideline file, saving its versions, and finding the one for a run."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import Annotated, Any, Self

import tomli_w
from django.db import IntegrityError, transaction
from django.db.models import OuterRef, QuerySet, Subquery
from pydantic import Field, StringConstraints, model_validator

from accounts import audit
from accounts.errors import Conflict, NotFound, Problem
from accounts.models import User
from accounts.names import NAME, check_name, find_named
from annotation.models import Guideline, Ruling
from annotation.questions import Question, questions_on
from routing.models import Run
from routing.policy import MAX_LABELS, Strict, parse_toml

MAX_MARKDOWN = 100_000
MAX_FILE_BYTES = 1_000_000


class Draft(Strict):
    """What a guideline file holds."""

    markdown: Annotated[str, StringConstraints(min_length=1, max_length=MAX_MARKDOWN, pattern=r"^[^\x00]*$")]
    questions: list[Question] = Field(min_length=1, max_length=MAX_LABELS)

    @model_validator(mode="after")
    def questions_are_distinct(self) -> Self:
        if len({question.name for question in self.questions}) < len(self.questions):
            raise ValueError("two questions share a name")
        labels = [question.label for question in self.questions if question.label]
        if len(set(labels)) < len(labels):
            raise ValueError("two questions answer the same label")
        if not questions_on(self.questions):
            raise ValueError("at least one question needs a positive option")
        return self

    def columns(self) -> dict[str, Any]:
        return {
            "markdown": self.markdown.replace("\r\n", "\n").strip() + "\n",
            "questions_json": json.dumps([question.model_dump() for question in self.questions]),
        }


def parse_guideline(content: bytes, *, source: str) -> Draft:
    if len(content) > MAX_FILE_BYTES:
        raise Problem(f"{source} is larger than {MAX_FILE_BYTES:,} bytes, the limit for a guideline.")
    return parse_toml(Draft, content, source=source)


def questions_toml(questions: Sequence[Question]) -> str:
    tables = (tomli_w.dumps(question.model_dump(exclude_defaults=True)) for question in questions)
    return "\n".join(f"[[questions]]\n{table}" for table in tables)


def to_toml(guideline: Guideline) -> str:
    text = tomli_w.dumps({"markdown": guideline.markdown}, multiline_strings=True)
    return f"{text}\n{questions_toml(guideline.questions)}"


def latest_versions() -> QuerySet[Guideline]:
    newest = Guideline.objects.filter(name=OuterRef("name")).order_by("-version").values("version")[:1]
    return Guideline.objects.filter(version=Subquery(newest)).order_by("name")


def find_guideline(name: str, version: int | None = None) -> Guideline:
    """That version, or the latest."""
    latest = find_named(Guideline.objects.order_by("-version"), name, "guideline")
    if version is None:
        return latest
    if not 1 <= version <= latest.version:
        raise NotFound(f"The guideline {name} has versions 1 to {latest.version}.")
    return Guideline.objects.get(name=name, version=version)


def save_guideline(
    name: str,
    draft: Draft,
    *,
    after: int | None = None,
    examples: Iterable[Ruling] | None = None,
    by: User | None,
) -> Guideline:
    """Add a version, unless nothing changed. `after` is the version that the writer started from."""
    latest = Guideline.objects.filter(name=check_name(name, "guideline")).order_by("-version").first()
    before = set(latest.examples.all()) if latest else set()
    kept = before if examples is None else set(examples)
    columns = draft.columns()
    if latest and kept == before and all(getattr(latest, key) == value for key, value in columns.items()):
        return latest
    if after is None:
        after = latest.version if latest else 0
    if latest and after == 0:
        raise Conflict(f"A guideline named {name!r} already exists. Edit it, or choose another name.")
    overtaken = Conflict(f"Someone else has saved {name} since. Open its latest version and edit that.")
    if after != (latest.version if latest else 0):
        raise overtaken
    try:
        with transaction.atomic():
            saved = Guideline.objects.create(name=name, version=after + 1, created_by=by, **columns)
            saved.examples.set(kept)
            audit.record(by, "guideline.saved", name, version=saved.version)
    except IntegrityError:
        raise overtaken from None
    return saved


def built_in(labels: Sequence[str]) -> tuple[str, Draft]:
    """The toxicity guideline where it covers all these labels, else a plain one, with a name for it."""
    folder = files("annotation").joinpath("built_in")
    toxicity = parse_guideline(folder.joinpath("toxicity.toml").read_bytes(), source="toxicity")
    covered = [question for question in toxicity.questions if question.name in labels]
    if len(covered) == len(toxicity.questions) == len(labels):
        return "toxicity", toxicity
    if len(covered) == len(labels):
        family, draft = "toxicity", Draft(markdown=toxicity.markdown, questions=covered)
    else:
        questions = [Question.model_validate({"name": label, "label": label}) for label in labels]
        family, draft = (
            "plain",
            Draft(markdown=folder.joinpath("plain.md").read_text("utf-8"), questions=questions),
        )
    name = "-".join([family, *sorted(labels)])
    if not NAME.fullmatch(name) or any("-" in label for label in labels):
        name = f"{family}-{hashlib.sha256(json.dumps(sorted(labels)).encode()).hexdigest()[:8]}"
    return name, draft


def guideline_for(run: Run, name: str | None = None) -> Guideline:
    """The latest version of the named guideline, or of the built-in one for the run's labels."""
    labels = run.policy.label_names
    if not name:
        name, draft = built_in(labels)
        Guideline.objects.get_or_create(name=name, version=1, defaults=draft.columns())
    guideline = find_guideline(name)
    answered = [question.label for question in guideline.questions if question.label]
    if answered and not set(answered) & set(labels):
        raise Problem(
            f"The guideline {name} asks about {', '.join(answered)}, but the run {run.name} has the "
            f"labels {', '.join(labels)}. Choose another guideline, or edit this one's questions."
        )
    return guideline
