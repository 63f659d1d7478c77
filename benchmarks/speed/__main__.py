import os
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import click

from benchmarks.speed import label_studio, run_files
from benchmarks.speed.clients import medians, seconds_of
from benchmarks.speed.sites import Baseline, Product
from tests.postgres import cluster

ROUNDS = 500
IMPORTS = 3
# The study takes this share of the run, so that it grows with it.
STUDY_SHARE = 0.02


def show(
    what: str, measured: str, ratio: float | None = None, of: str = "", limit: float | None = None
) -> None:
    against = "" if ratio is None else f"{ratio:.2f} × {of}"
    verdict = "" if limit is None or ratio is None else f"{'meets' if ratio <= limit else 'MISSES'} {limit:g}"
    click.echo(f"{what:<46}{measured:>12}  {against:<28}{verdict}")


def ms(seconds: float) -> str:
    return f"{1000 * seconds:.1f} ms"


def study_size(items: int) -> int:
    return max(2 * ROUNDS, round(items * STUDY_SHARE))


def time_reports(site: Product, cycle: float, *, label: str, limit: float | None) -> None:
    fetch = partial(site.analyst.send, "GET")
    first = seconds_of(partial(fetch, "/api/v1/runs/run/routing/"))
    show(f"first report, run not in memory{label}", ms(first), first / cycle, "cycle", limit)
    names = ("routing/", "fairness/", "routing/?truth=study:audit", "fairness/?truth=study:audit")
    for name, seconds in medians(
        {name: partial(fetch, f"/api/v1/runs/run/{name}") for name in names}, rounds=11
    ).items():
        show(f"{name}{label}", ms(seconds), seconds / cycle, "cycle", limit)


def time_under_load(site: Product, run_file: Path) -> None:
    """A moderator works while a large import and then its report run. Any error stops the benchmark."""

    def heavy_work() -> None:
        site.timed("run", "import", run_file, "--name", "second")
        site.analyst.send("GET", "/api/v1/runs/second/fairness/")

    times = []
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(heavy_work)
        while not wait([working], timeout=0.05).done:
            times.append(seconds_of(site.moderator.moderate))
        working.result()
    show(f"{len(times)} cycles during an import and report: p50", ms(statistics.median(times)))
    show("  slowest", ms(max(times)))


def time_label_studio(url: str, run_file: Path, *, cycle: float, bare_import: float) -> None:
    with label_studio.project(url, os.environ["LABEL_STUDIO_TOKEN"]) as project:
        seconds = project.import_seconds(run_file)
        show("Label Studio: import", f"{seconds:.1f} s", seconds / bare_import, "bare")
        seconds = medians({"cycle": project.cycle}, rounds=50)["cycle"]
        show("Label Studio: next item + submit, p50", ms(seconds), seconds / cycle, "bare")
        seconds = seconds_of(project.export)
        show("Label Studio: full export", f"{seconds:.1f} s", seconds / bare_import, "bare import")


@click.command()
@click.option("--items", default=64_000, show_default=True)
@click.option("--large", type=int, help="Also measure a run of this many items, such as 1000000.")
@click.option("--postgres", is_flag=True, help="Use a throwaway PostgreSQL cluster instead of SQLite.")
@click.option("--data", type=click.Path(exists=True, path_type=Path), help="A folder with the Jigsaw files.")
@click.option("--label-studio", "studio", metavar="URL", help="Needs a legacy token in LABEL_STUDIO_TOKEN.")
def main(items: int, large: int | None, postgres: bool, data: Path | None, studio: str | None) -> None:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(cluster()).url if postgres else None
        rows = run_files.jigsaw_rows(data) if data else run_files.generated_rows()
        run_file = run_files.write_run_file(scratch / "run.csv", rows, items)
        click.echo(f"{items:,} items on {'PostgreSQL' if postgres else 'SQLite'}, {os.cpu_count()} cores")

        times = []
        for attempt in range(IMPORTS):
            bare, site = (
                Baseline(scratch / f"bare{attempt}", server),
                Product(scratch / f"own{attempt}", server),
            )
            filled = (bare.fill(run_file), site.fill(run_file)["seconds"])
            times.append((*filled, site.timed("run", "export", "run", scratch / f"{attempt}.csv")["seconds"]))
        bare_import, imported, exported = map(statistics.median, zip(*times, strict=True))
        site.staff(study_size(items))
        show("bare: bulk_create", f"{bare_import:.2f} s")
        show("import and enqueue", f"{imported:.2f} s", imported / bare_import, "bare", 1.5)
        show("full export", f"{exported:.2f} s", exported / bare_import, "bare import", 1)
        jobs = {
            "bare": bare.moderator.moderate,
            "queue": site.moderator.moderate,
            "study": site.annotator.annotate,
        }

        if large:
            large_file = run_files.write_run_file(scratch / "large.csv", rows, large)
            big = Product(scratch / "large", server)
            cost = big.fill(large_file)
            big.staff(study_size(large))
            per_item = cost["seconds"] / large / (imported / items)
            show(
                f"import and enqueue at {large:,}", f"{cost['seconds']:.1f} s", per_item, "the time per item"
            )
            show("  peak memory", f"{cost['megabytes']:.0f} MB", cost["megabytes"] / 500, "500 MB", 1)
            jobs |= {"large queue": big.moderator.moderate, "large study": big.annotator.annotate}
            stack.enter_context(big.serving())

        stack.enter_context(bare.serving())
        stack.enter_context(site.serving())
        cycles = medians(jobs, rounds=ROUNDS)
        show("bare: claim + decide, p50", ms(cycles["bare"]))
        for kind in ("queue", "study"):
            show(
                f"{kind}: next item + submit, p50",
                ms(cycles[kind]),
                cycles[kind] / cycles["bare"],
                "bare",
                1.5,
            )
            if seconds := cycles.get(f"large {kind}"):
                show(f"  at {large:,}", ms(seconds), seconds / cycles[kind], f"at {items:,}", 1.3)
        weight = site.labelling_page_bytes() / 1000
        show("labelling page, cold", f"{weight:.0f} kB", weight / 100, "100 kB", 1)
        time_reports(site, cycles["queue"], label="", limit=10)
        if large:
            time_reports(big, cycles["queue"], label=", large", limit=None)
            time_under_load(big, large_file)
        if studio:
            time_label_studio(studio, run_file, cycle=cycles["bare"], bare_import=bare_import)


main()
