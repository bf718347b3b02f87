import os
import subprocess
from collections.abc import Iterator

import pytest
from rig import Mock


@pytest.fixture(scope="session")
def mock() -> Iterator[Mock]:
    program = os.environ["TOOLFOLD_MOCK_MODEL"]
    with subprocess.Popen(
        [program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        yield Mock(process)
