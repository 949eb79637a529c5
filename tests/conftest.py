import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("PLACELORE_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
    if not (folder / "nyc").is_dir():
        pytest.skip("the real data is absent: set PLACELORE_DATA to its folder")
    return folder
