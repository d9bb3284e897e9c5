"""Twenty users at once on loopback, and cached views beside a very large clustering."""

import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks.measure import heading, ratio, row, seconds, timed
from benchmarks.scale import stored
from imsdash.core.recipe import Recipe
from tests.support.server import Server, Tab, pictures

CONTROLS = {name: list(Recipe.options()[name].choices) for name in ("normalisation", "transform")}
CONTROLS |= {"distance": ["euclidean", "cosine"], "k": range(2, 9), "pca": [0, 10]}
BESIDE_THE_MAPS = ("header", "sidebar", "toolbar", "tables", "selection", "matrix")


def user(url, seed, until):
    """Change a control about once a second. Return each address with its maps and its wait."""
    rng, tab, seen = random.Random(seed), Tab(root=url), []
    tab.go()
    while time.monotonic() < until:
        name = rng.choice(list(CONTROLS))
        wait, answer = timed(lambda name=name: tab.go(**{name: rng.choice(CONTROLS[name])}))
        problem = answer["panes-status"]["children"]
        seen.append((dict(tab.query), problem, hash(tuple(pictures(answer))), wait))
        for job in BESIDE_THE_MAPS:
            tab.once(job)
        time.sleep(rng.uniform(0.5, 1.5))
    return seen


def run(folder):
    with Server(folder / "data", "--cache", 1000) as server, ThreadPoolExecutor(20) as pool:
        until, memory = time.monotonic() + 120, []
        users = [pool.submit(user, server.url, seed, until) for seed in range(20)]
        for _ in range(4):
            time.sleep(30)
            memory.append(f"{psutil.Process(server.process.pid).memory_info().rss / 1e9:.2f}")
        seen = [change for future in users for change in future.result()]
    with Server(folder / "data") as server:  # each answer is checked on a fresh, quiet server
        tab, wrong = Tab(root=server.url), 0
        for query, _, maps, _ in seen:
            tab.query = query
            wrong += hash(tuple(pictures(tab.go()))) != maps
    waits = statistics.quantiles([wait for *_, wait in seen], n=20)
    heading(
        "Changes", "Errors", "Wrong maps", "Median wait", "95%", "GB after 30, 60, 90 and 120 s"
    )
    row(
        len(seen),
        sum(bool(problem) for _, problem, *_ in seen),
        wrong,
        seconds(waits[9]),
        seconds(waits[18]),
        ", ".join(memory),
    )

    with (
        Server(folder / "data", stored(folder, 1_000_000, 751)) as server,
        ThreadPoolExecutor() as pool,
    ):
        quiet, heavy = Tab(root=server.url), Tab(root=server.url)
        quiet.go(section=min(quiet.rows("shelves"), key=lambda entry: entry["pixels"])["id"])

        def cached():
            time.sleep(0.05)
            return timed(quiet.go)[0]

        idle, busy = statistics.median(cached() for _ in range(50)), []
        work = pool.submit(
            lambda: (heavy.go(), heavy.go(k=9, transform="binary"), heavy.ask("matrix"))
        )
        while not work.done():
            busy.append(cached())
    heading("A cached view, idle", "Beside a million pixels", "Ratio", "95%")
    middle = statistics.median(busy)
    row(
        seconds(idle),
        seconds(middle),
        ratio(middle, idle),
        seconds(statistics.quantiles(busy, n=20)[18]),
    )
