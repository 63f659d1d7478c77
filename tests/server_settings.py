"""For processes that tests start: the product's settings, with the tests' quick password hasher."""

from secondpass.settings import *  # noqa: F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
