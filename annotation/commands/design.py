import click

study = click.Group()
