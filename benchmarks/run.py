"""Time pytest-ragquartet and its peers against a stub judge, and print Markdown tables.

    benchmarks/install.sh DIR         # the peers and this checkout; needs uv and npm
    benchmarks/install.sh DIR ours    # again, after each change to the checkout
    python benchmarks/run.py DIR

Without DIR, ours is timed alone in this interpreter, which needs the plugin and pytest-xdist.
Linux only, with `unshare` and `ip`: everything runs in a network namespace that has only
loopback, with a clean environment, a scratch home and a dummy key. Progress goes to stderr.

The first run for a seed also primes the caches, which takes minutes, most of them for `scale`.
They are kept in the work folder and reused.

suites:
  cached     1,000 cached rows, and bare pytest on as many empty items
  cold       100 rows at each tool's defaults, and the requests and characters that they take
  in-flight  the same with 16 in flight, and ours on 200 rows
  overhead   what each plugin adds to an unrelated pytest run
  scale      10,000 and 50,000 cached rows (ours)
  workloads  live pipelines, a run where every row fails, and -n2 (ours)
  faults     bad replies, a busy server, a wrong key and a dead endpoint (ours)
"""

import argparse
import os
import platform
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import fault_table
import peer_table
import workload_table
from contenders import Job, Ours, peers_in
from measure import LONG_RUN, Bench
from sandbox import enter_namespace

SUITES = (*peer_table.SUITES, "workloads", "faults")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("root", nargs="?", type=Path, metavar="DIR", help="the folder that install.sh filled")
    add("--suites", nargs="+", choices=SUITES, default=SUITES, metavar="SUITE", help="default: all")
    add("--peers", nargs="*", choices=peers_in(Path()), help="default: all; or name none")
    add("--repeat", type=positive, default=1, help="runs a timing, for a median (default: 1)")
    add("--seed", type=int, default=0, help="of the rows (default: 0)")
    add("--deepeval-cached", action="store_true", help="time it in `cached` too: takes minutes")
    add("--max-rows", type=positive, default=sys.maxsize, help="cap every size, for a smoke test")
    add("--timeout", type=positive, default=1800, help="seconds a run may take (default: 1800)")
    add("--fault-timeout", type=positive, default=90, help="the same in `faults` (default: 90)")
    add(
        "--fault-setting",
        action="append",
        default=[],
        metavar="'KEY = VALUE'",
        help="a line of [tool.ragquartet] for `faults`; repeatable",
    )
    add("--work", type=Path, help="for logs and caches (default: DIR/work, or a temporary folder)")
    options = parser.parse_args()
    if options.peers and not options.root:
        parser.error("--peers needs DIR")
    return options


def make_bench(options: argparse.Namespace, scratch: Path) -> Bench:
    python, peers, work = Path(sys.executable), [], scratch
    if options.root:
        root = options.root.resolve()
        python, work, known = root / "ours/bin/python", root / "work", peers_in(root)
        peers = [known[name] for name in (known if options.peers is None else options.peers)]
    ours = Ours("ours", python, ("ragquartet",))
    for who in (ours, *peers):
        if not who.program.exists():
            sys.exit(f"{who.program} is missing: run benchmarks/install.sh, or see --peers")
    work = (options.work or work).resolve()
    return Bench(ours, peers, work, options.seed, options.repeat, options.max_rows, options.timeout)


def report(bench: Bench, options: argparse.Namespace) -> None:
    bench.cold_once(bench.ours, Job(1))  # pytest compiles a plugin on its first run
    print(
        f"{len(os.sched_getaffinity(0))} cores, {platform.machine()}, load {os.getloadavg()[0]:.1f}"
        f" at the start; row seed {bench.seed}; median of {bench.repeat},"
        f" or one run where it takes over {LONG_RUN} s.\n"
    )
    if set(options.suites) & set(peer_table.SUITES):
        not_cached = [] if options.deepeval_cached else ["DeepEval"]
        print(peer_table.table(bench, options.suites, not_cached), flush=True)
    if "workloads" in options.suites:
        print(workload_table.table(bench), flush=True)
    if "faults" in options.suites:
        impatient = replace(bench, timeout=options.fault_timeout)
        print(fault_table.table(impatient, tuple(options.fault_setting)), flush=True)


def main() -> None:
    options = parse_options()
    enter_namespace()
    with tempfile.TemporaryDirectory() as scratch:
        report(make_bench(options, Path(scratch)), options)


if __name__ == "__main__":
    main()
