"""Sets up and serves Second Pass and the baseline, each on its own scratch database."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import requests

from benchmarks.speed.clients import Client
from tests.postgres import free_port

PASSWORD = "a-benchmark-password"
PEOPLE = ("moderator", "annotator", "analyst")


def new_database(folder: Path, postgres_url: str | None) -> str:
    folder.mkdir()
    if postgres_url is None:
        return f"sqlite:///{folder / 'database.sqlite3'}"
    with psycopg.connect(postgres_url, autocommit=True) as server:
        server.execute(f'CREATE DATABASE "{folder.name}"')
    return f"{postgres_url.rpartition('/')[0]}/{folder.name}"


class Site:
    def __init__(self, folder: Path, postgres_url: str | None) -> None:
        database = new_database(folder, postgres_url)
        self.environment = os.environ | {"SECONDPASS_HOME": str(folder), "DATABASE_URL": database}
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"

    def python(self, module: str, *arguments: object, stdin: str = "") -> str:
        """The last line that the module prints."""
        command = [sys.executable, "-m", module, *map(str, arguments)]
        done = subprocess.run(command, env=self.environment, input=stdin, text=True, capture_output=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout.strip().rpartition("\n")[2]

    @contextmanager
    def running(self, *arguments: str) -> Iterator[None]:
        if (database := self.environment["DATABASE_URL"]).startswith("postgres"):
            # Autovacuum does this within a minute of an import, and it can change every plan.
            with psycopg.connect(database, autocommit=True) as connection:
                connection.execute("ANALYZE")
        command = [sys.executable, "-m", *arguments, "--bind", self.address, "--workers", "2"]
        with subprocess.Popen(command, env=self.environment, stderr=subprocess.DEVNULL) as server:
            try:
                for _ in range(600):
                    with suppress(requests.ConnectionError):
                        requests.get(self.url, timeout=60)
                        break
                    time.sleep(0.1)
                yield
            finally:
                server.terminate()


class Baseline(Site):
    def fill(self, run_file: Path) -> float:
        made = json.loads(self.python("benchmarks.speed.baseline", run_file))
        self.moderator = Client(self.url, f"Token {made['token']}")
        return made["seconds"]

    @contextmanager
    def serving(self) -> Iterator[None]:
        options = ("--threads", "4", "--no-control-socket")
        with self.running("gunicorn", "benchmarks.speed.baseline:application", *options):
            yield


class Product(Site):
    def fill(self, run_file: Path) -> dict[str, float]:
        self.python("secondpass", "user", "list")
        return self.timed("run", "import", run_file, "--name", "run", "--enqueue", "main")

    def add_person(self, role: str) -> Client:
        self.python("secondpass", "user", "add", role, "--role", role, "--password-stdin", stdin=PASSWORD)
        return Client(self.url, f"Bearer {self.python('secondpass', 'token', 'create', role)}")

    def timed(self, *arguments: object) -> dict[str, float]:
        return json.loads(self.python("benchmarks.speed.timed_command", *arguments))

    def staff(self, size: int) -> None:
        """Add the people, and a study of this size."""
        self.moderator, self.annotator, self.analyst = map(self.add_person, PEOPLE)
        options = ("--run", "run", "--annotator", "annotator", "--raters", 1, "--size", size, "--seed", 1)
        self.python("secondpass", "study", "create", "audit", *options)

    @contextmanager
    def serving(self) -> Iterator[None]:
        with self.running("secondpass", "serve"):
            yield

    def labelling_page_bytes(self) -> int:
        """The page and everything that it loads, uncompressed."""
        browser = requests.Session()
        browser.get(f"{self.url}/sign-in/")
        form = {
            "username": "annotator",
            "password": PASSWORD,
            "csrfmiddlewaretoken": browser.cookies["csrftoken"],
        }
        browser.post(f"{self.url}/sign-in/", form).raise_for_status()
        page = browser.get(f"{self.url}/label/audit/")
        assets = [browser.get(self.url + path) for path in re.findall(r'"(/static/[^"]+)"', page.text)]
        for reply in (page, *assets):
            reply.raise_for_status()
        return sum(len(reply.content) for reply in (page, *assets))
