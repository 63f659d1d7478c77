"""The data folder: where it is, and the secret key kept in it."""

import os
import secrets
from pathlib import Path

import platformdirs
from filelock import FileLock


def data_home() -> Path:
    home = Path(os.environ.get("SECONDPASS_HOME") or platformdirs.user_data_path("secondpass")).expanduser()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home.resolve()


def home_lock(home: Path) -> FileLock:
    """Held while a process sets the home up, since several may start at once."""
    return FileLock(home / "setup.lock")


def secret_key(home: Path) -> str:
    path = home / "secret_key"
    if not path.exists():
        with home_lock(home):
            if not path.exists():
                draft = path.with_suffix(".new")
                draft.touch(mode=0o600)
                draft.write_text(secrets.token_urlsafe(50))
                draft.replace(path)
    return path.read_text()
