"""The judge's copy of an SDK imports each name on first use."""

import subprocess
import sys

SCRIPT = """
from pytest_ragquartet.judges.llm.providers.private_copies import private_copy

sdk = private_copy("anthropic")
assert sdk.Other
assert not hasattr(sdk, "Missing")
"""
# "Other" comes from a star, so the whole file runs. A second thread asks while it does.
INIT = """
import sys
from concurrent.futures import ThreadPoolExecutor

with ThreadPoolExecutor(1) as pool:
    pool.submit(getattr, sys.modules[__name__], "APIConnectionError").result()
from ._errors import APIConnectionError
from ._errors import *
"""


def test_a_thread_gets_a_name_while_another_runs_the_whole_file(project):
    project.write("anthropic/__init__.py", INIT)
    project.write("anthropic/_errors.py", "APIConnectionError = Other = OSError")
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
