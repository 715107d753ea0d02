import tempfile

import pytest

from ends.conftest import kafka, members, postgres, shared_postgres  # noqa: F401
from pipelines.conftest import python, work  # noqa: F401


@pytest.fixture
def pair(members, work, monkeypatch):  # noqa: F811
    """Two members of a cluster. Pipelines go to the first."""
    members.notice_failures_soon()
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", str(work.parents[1]))
        first, second = members.start(2)
    monkeypatch.setenv("HEADRACE_HOME", str(first.home))
    return first, second
