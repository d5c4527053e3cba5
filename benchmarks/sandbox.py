"""Start processes cut off from the network, the user's home and the user's keys. Linux only."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from judge_stub import Stats

HERE = Path(__file__).resolve().parent
LOG_FILE = "output.log"
OPT_OUTS = {
    "RAGAS_DO_NOT_TRACK": "true",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "PROMPTFOO_DISABLE_REMOTE_GENERATION": "1",
    "PROMPTFOO_DISABLE_SHARING": "1",
    "PROMPTFOO_DISABLE_DEBUG_LOG": "1",  # with it on, 0.121.20 can crash while exiting
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "HF_HUB_OFFLINE": "1",
}


@dataclass(frozen=True)
class Exit:
    code: int
    seconds: float
    ended_at: float  # on the monotonic clock
    peak_bytes: int  # resident, of the largest single process

    @property
    def status(self) -> str:
        return "killed" if self.code == -signal.SIGKILL else f"exit {self.code}"


def enter_namespace() -> None:
    """Re-run this script where only loopback exists. There is deliberately no way round it."""
    if os.environ.get("BENCH_NAMESPACE") != "1":
        flags = "-n" if os.geteuid() == 0 else "-rn"
        shell = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, *sys.argv]
        os.execvpe("unshare", ["unshare", flags, *shell], {**os.environ, "BENCH_NAMESPACE": "1"})
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("refusing to run: this network namespace has more than loopback")


@contextlib.contextmanager
def stub(rules: Path, *flags: str) -> Iterator[str]:
    """Serve a stub judge, and yield its URL."""
    command = [sys.executable, str(HERE / "judge_stub.py"), f"--rules={rules}", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env={}) as process:
        try:
            if not (process.stdout and (url := process.stdout.readline().strip())):
                raise RuntimeError("the stub judge did not start")
            yield url
        finally:
            process.terminate()


def stats_of(url: str) -> Stats:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"{url}/stats") as reply:
        return Stats(**json.load(reply))


def timed(command: Sequence[str], folder: Path, env: Mapping[str, str], timeout: float) -> Exit:
    """Run in `folder`, which is also the home, with nothing of the caller's environment."""
    node = shutil.which("node")
    path = f"{Path(node).parent}:{os.defpath}" if node else os.defpath
    with (folder / LOG_FILE).open("w") as log:
        start = time.monotonic()
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={"PATH": path, "HOME": str(folder), **OPT_OUTS, **env},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )

        def kill() -> None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

        timer = threading.Timer(timeout, kill)
        timer.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
            end = time.monotonic()
        except KeyboardInterrupt:  # which does not reach another session
            kill()
            raise
        finally:
            timer.cancel()
    process.returncode = os.waitstatus_to_exitcode(status)
    return Exit(process.returncode, end - start, end, usage.ru_maxrss * 1024)
