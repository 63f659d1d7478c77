"""HTTP clients that do a person's work, and a stopwatch."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

import urllib3


class Client:
    def __init__(self, url: str, authorization: str) -> None:
        self.url = url.rstrip("/")
        self.pool = urllib3.PoolManager(headers={"Authorization": authorization}, retries=False, timeout=1800)

    def send(self, method: str, path: str, body: Any = None) -> urllib3.BaseHTTPResponse:
        reply = self.pool.request(method, self.url + path, json=body)
        if reply.status >= 300:
            raise RuntimeError(f"{method} {path} gave {reply.status}: {reply.data[:300]!r}")
        return reply

    def post(self, path: str, body: Any = None) -> Any:
        return self.send("POST", path, body).json()

    def moderate(self) -> None:
        case = self.post("/api/v1/queues/main/claim/")["case"]
        self.post(f"/api/v1/cases/{case}/decision/", {"action": "keep", "labels": []})

    def annotate(self) -> None:
        task = self.post("/api/v1/studies/audit/claim/")
        answers = {question["name"]: question["options"][0] for question in task["questions"]}
        self.post(f"/api/v1/tasks/{task['task']}/label/", {"answers": answers})


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def medians(jobs: Mapping[str, Callable[[], object]], *, rounds: int) -> dict[str, float]:
    """Each job's median seconds. They take turns, so that a busy moment slows them all alike."""
    times = [[seconds_of(job) for job in jobs.values()] for _ in range(rounds)]
    return {
        name: statistics.median(column) for name, column in zip(jobs, zip(*times, strict=True), strict=True)
    }
