"""`run create`."""

from pathlib import Path

import click
from django.conf import settings
from django.urls import reverse

from routing.policy import parse_policy


@click.command()
@click.argument("name")
@click.option("--enqueue", "queue", default="", metavar="QUEUE", help="Send flagged items to this queue.")
@click.option(
    "--label", "labels", multiple=True, help="A label that the model scores. Default: the policy's."
)
@click.option("--policy", "policy_file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def create(name: str, queue: str, labels: tuple[str, ...], policy_file: Path | None) -> None:
    """Create an empty run, and print the address that a platform sends its items to."""
    # Imported here because it loads the API's libraries, which would slow every other `run` command.
    from reviewqueue.intake import create_live_run

    policy = parse_policy(policy_file.read_bytes(), source=str(policy_file)) if policy_file else None
    run = create_live_run(name, labels=labels, policy=policy, queue=queue, by=None)
    click.echo(
        f"Created {run.name}, with the labels {', '.join(run.policy.labels)}. POST items to:", err=True
    )
    click.echo(settings.PUBLIC_URL + reverse("api-run-intake", args=[run.name]))
