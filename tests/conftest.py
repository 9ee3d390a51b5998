"""The public data sets, with recordings and handwriting laid out as the manual expects them."""

import os
import tarfile
from pathlib import Path

import pytest

# Read before any test changes the working folder.
DATA = os.environ.get("MARKOVKIT_DATA") and Path(os.environ["MARKOVKIT_DATA"]).resolve()


@pytest.fixture(scope="session")
def public_data():
    if not DATA:
        pytest.skip("MARKOVKIT_DATA does not name the folder of public data sets")
    return DATA


@pytest.fixture(scope="session")
def spoken_digits(public_data, tmp_path_factory):
    """A folder with train/DIGIT/*.wav and test/DIGIT/*.wav, by the official split."""
    root = tmp_path_factory.mktemp("spoken")
    with tarfile.open(public_data / "speech/fsdd_recordings.tar.xz") as archive:
        for member in filter(lambda member: member.name.endswith(".wav"), archive):
            name = Path(member.name)
            digit, _, index = name.stem.split("_")
            folder = root / ("test" if int(index) < 5 else "train") / digit
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name.name).write_bytes(archive.extractfile(member).read())
    return root


@pytest.fixture(scope="session")
def pen_digits(public_data):
    """A folder with pendigits-orig.tra.gz and pendigits-orig.tes.gz."""
    return public_data / "handwriting"


@pytest.fixture
def data_of_page(request, tmp_path):
    """Links whatever a page of the manual reads into the test's folder."""

    def link(page):
        fixture = {"speech.md": "spoken_digits", "handwriting.md": "pen_digits"}.get(page)
        for path in request.getfixturevalue(fixture).iterdir() if fixture else []:
            (tmp_path / path.name).symlink_to(path)

    return link
