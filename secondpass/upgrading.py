"""Brings the database up to this version's schema, so that no command needs an init step."""

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from secondpass.home import home_lock


def is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def migrate_if_needed() -> None:
    with home_lock(settings.HOME):
        if is_behind():
            call_command("migrate", verbosity=0)
