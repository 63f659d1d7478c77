"""Runs one `secondpass` command and prints its seconds, start-up aside, and its peak memory."""

import json
import os
import resource
import sys
import time

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "secondpass.settings"
django.setup()

from secondpass.cli import cli

cli.get_command(cli.make_context("secondpass", sys.argv[1:]), sys.argv[1])
started = time.perf_counter()
status = cli(sys.argv[1:], standalone_mode=False)
seconds = time.perf_counter() - started
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
print(json.dumps({"seconds": seconds, "megabytes": peak}))
sys.exit(status)
