import click

from routing import erasing


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--run", default="", help="The run that the ids belong to. Other runs' copies are erased too.")
@click.option("--older-than", type=click.IntRange(1, erasing.MAX_DAYS), metavar="DAYS")
def erase(ids: tuple[str, ...], run: str, older_than: int | None) -> None:
    """Erase items' text for good, by id or by age. Their statistics stay."""
    click.echo(f"Items erased: {erasing.erase(run=run, ids=ids, older_than_days=older_than, by=None)}")
