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
def published(public_data):
    """Reads a CSV file of the public data sets."""
    import pandas as pd

    return lambda name: pd.read_csv(public_data / name)
