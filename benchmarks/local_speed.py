"""The embedded judge's speed and memory on long answers. Run it on a quiet Linux machine.

    python benchmarks/local_speed.py [--per-file N] FILE...

The files come from local_split.py, and the models must be on disk.
"""

import argparse
import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tools" / "local_judge"))

from local_agreement import check
from local_split import digest, read_rows

from pytest_ragquartet.judges.local import LocalJudge


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--per-file", type=int, default=60)
    options = parser.parse_args()
    rows = [
        row
        for path in options.files
        for row in sorted(read_rows(path), key=lambda row: digest(row["id"]))[: options.per_file]
    ]
    judge = LocalJudge()

    started = time.perf_counter()
    judge.start()
    ready, cpu = time.perf_counter(), time.process_time()
    with ThreadPoolExecutor(judge.threads) as pool:
        list(pool.map(partial(check, judge), rows))
    seconds, cpu = time.perf_counter() - ready, time.process_time() - cpu

    words = sum(len(row["answer"].split()) for row in rows) / len(rows)
    print(f"{len(rows)} answers of {words:.0f} words on average, both metrics")
    print(f"ready in {ready - started:.1f} s")
    print(f"{len(rows) / cpu:.2f} answers per CPU second, with the loading of the large models")
    print(f"{len(rows) / seconds:.2f} answers a second on {judge.threads} cores")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
