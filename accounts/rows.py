"""Reads and writes one row without the ORM's query building, which costs several times the query itself.

Only for the paths that run for every claim and answer. No signal is sent.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, Model

M = TypeVar("M", bound=Model)


def columns(fields: Iterable[Field], pattern: str) -> str:
    return ", ".join(pattern.format(f'"{field.column}"') for field in fields)


@cache
def reader(model: type[Model]) -> tuple[str, list[tuple[int, Callable[..., Any], Any]]]:
    """The start of a model's SELECT, and what turns the driver's values into Python's."""
    database, table = connections[DEFAULT_DB_ALIAS], model._meta.db_table
    fields = model._meta.concrete_fields
    converters = [
        (place, convert, column)
        for place, column in enumerate(field.get_col(table) for field in fields)
        for convert in database.ops.get_db_converters(column) + column.get_db_converters(database)
    ]
    return f"SELECT {columns(fields, 't.{}')} FROM {table} t ", converters


def fetch_row(model: type[M], clauses: str, params: Sequence[Any] = ()) -> M | None:
    """The first row that the clauses find, such as `WHERE t.name = %s`. The table is named `t`."""
    database, (select, converters) = connections[DEFAULT_DB_ALIAS], reader(model)
    with database.cursor() as cursor:
        cursor.execute(select + clauses, params)
        if (row := cursor.fetchone()) is None:
            return None
    values = list(row)
    for place, convert, column in converters:
        values[place] = convert(values[place], column, database)
    return model.from_db(DEFAULT_DB_ALIAS, (), values)


def get_row(model: type[M], pk: int) -> M:
    """The row that a foreign key names."""
    if (row := fetch_row(model, "WHERE t.id = %s", [pk])) is None:
        raise LookupError(f"no {model.__name__} {pk}")
    return row


def stored_values(row: Model, fields: Iterable[Field]) -> list[Any]:
    database = connections[DEFAULT_DB_ALIAS]
    return [field.get_db_prep_save(getattr(row, field.attname), database) for field in fields]


def insert_row(row: M) -> M:
    fields = [field for field in row._meta.concrete_fields if not field.primary_key]
    target = f"{row._meta.db_table} ({columns(fields, '{}')})"
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {target} VALUES ({columns(fields, '%s')}) RETURNING id", stored_values(row, fields)
        )
        [(row.pk,)] = cursor.fetchall()
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def update_row(row: Model, **changes: Any) -> None:
    """Set these fields on the instance and in the database."""
    for name, value in changes.items():
        setattr(row, name, value)
    fields = [
        field for field in row._meta.concrete_fields if field.name in changes or field.attname in changes
    ]
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(
            f"UPDATE {row._meta.db_table} SET {columns(fields, '{} = %s')} WHERE id = %s",
            [*stored_values(row, fields), row.pk],
        )
