"""The data folder: where it is, and the secret key kept in it."""

import atexit
import os
import secrets
import shutil
import tempfile
from pathlib import Path

import platformdirs
from filelock import FileLock


def data_home() -> Path:
    home = Path(os.environ.get("SECONDPASS_HOME") or platformdirs.user_data_path("secondpass")).expanduser()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home.resolve()


def use_demo_home() -> None:
    """Swap the user's settings, before Django reads them, for a home that ends with this process."""
    for name in [name for name in os.environ if name.startswith("SECONDPASS_") or name == "DATABASE_URL"]:
        del os.environ[name]
    home, owner = tempfile.mkdtemp(prefix="secondpass-demo-"), os.getpid()
    os.environ.update(SECONDPASS_HOME=home, SECONDPASS_DEMO="1")

    @atexit.register
    def remove_home() -> None:
        # Gunicorn's workers inherit this handler, and must not take the home with them.
        if os.getpid() == owner:
            shutil.rmtree(home, ignore_errors=True)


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
