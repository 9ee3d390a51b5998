import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture
def published():
    """Reads a CSV file of the public data sets."""
    import pandas as pd

    folder = os.environ.get("MARKOVKIT_DATA")
    if not folder:
        pytest.skip("MARKOVKIT_DATA does not name the folder of public data sets")
    return lambda name: pd.read_csv(Path(folder) / name)
