"""Moderators and annotators who work over HTTP, and send an answer again until it is acknowledged."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle

import urllib3

from accounts.tokens import create_token
from tests.helpers import make_user


class Worker:
    def __init__(self, name, role):
        self.user, self.role = make_user(name, role), role
        headers = {"Authorization": f"Bearer {create_token(self.user, by=None)}"}
        self.pool = urllib3.PoolManager(headers=headers, retries=False, timeout=60)
        # From the case or the task to the answer that the server confirmed.
        self.acknowledged = {}

    def post(self, url, body=None):
        return self.pool.request("POST", url, json=body)

    def insist(self, url, body=None):
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            try:
                reply = self.post(url, body)
            except urllib3.exceptions.HTTPError:
                time.sleep(0.2)
            else:
                assert reply.status < 300, reply.data
                return reply.json() if reply.data else None
        raise TimeoutError(url)

    def step(self, url, positive):
        """False when there is nothing left."""
        api = f"{url}/api/v1"
        if self.role == "moderator":
            if held := self.insist(f"{api}/queues/main/claim/"):
                action = "remove" if positive else "keep"
                self.insist(f"{api}/cases/{held['case']}/decision/", {"action": action})
                assert held["case"] not in self.acknowledged
                self.acknowledged[held["case"]] = action
        elif held := self.insist(f"{api}/studies/audit/claim/"):
            answers = {"toxic": "yes" if positive else "no"}
            self.insist(f"{api}/tasks/{held['task']}/label/", {"answers": answers})
            assert held["task"] not in self.acknowledged
            self.acknowledged[held["task"]] = answers
        return held is not None

    def work(self, url, stop):
        answers = cycle([True, False])
        while not stop.is_set() and self.step(url, next(answers)):
            pass


def hire(role, count):
    return [Worker(f"{role}-{number}", role) for number in range(count)]


def acknowledged(workers):
    return {
        (each.user.pk, key): answer for each in workers for key, answer in dict(each.acknowledged).items()
    }


@contextmanager
def working(workers, *urls):
    """They share out the servers, and work until the block ends or nothing is left."""
    stop = threading.Event()
    with ThreadPoolExecutor(len(workers)) as threads:
        jobs = [threads.submit(each.work, url, stop) for each, url in zip(workers, cycle(urls))]
        try:
            yield jobs
        finally:
            stop.set()
        for job in jobs:
            job.result()
