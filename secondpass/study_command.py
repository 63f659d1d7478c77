"""`study`, whose subcommands come from three modules."""

import click

from annotation.commands import design, labels
from metrics_api.commands import study as results

study = click.CommandCollection(
    sources=[design.study, labels.study, results.study], help="Draw, run and read relabel studies."
)
