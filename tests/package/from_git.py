"""A new project builds Headrace from a git URL, at the checkout's last commit.

That compiles the whole engine again, so it runs only when named:

    ./dev test tests/package/from_git.py
"""

import os
import subprocess

import pytest

from e2e.harness import REPOSITORY
from package.starter import follow_readme

HOUR = 3600


@pytest.mark.timeout(HOUR)
def test_with_fetch_content(headrace):
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=REPOSITORY, text=True)
    headrace.environment["CMAKE_BUILD_PARALLEL_LEVEL"] = str(len(os.sched_getaffinity(0)))
    flags = f"-DHEADRACE_GIT_URL={REPOSITORY.as_uri()} -DHEADRACE_GIT_TAG={commit.strip()}"
    follow_readme(headrace, flags, HOUR)
