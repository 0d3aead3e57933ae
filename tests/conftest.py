import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run in two processes
os.environ["HEADSTART_CACHE"] = tempfile.mkdtemp(prefix="headstart-tests-")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """`tiny("bert")` is the folder of a network of that family with random weights."""
    import networks

    root = tmp_path_factory.mktemp("networks")

    def folder(family):
        if not (root / family).exists():
            networks.build(family, root / family)
        return str(root / family)

    return folder


@pytest.fixture(autouse=True)
def catalogue(monkeypatch):
    """The catalogue is empty unless a test fills it, so nothing is downloaded unasked."""
    from headstart.encoders import catalogue

    entries = []
    monkeypatch.setattr(catalogue, "CATALOGUE", entries)
    monkeypatch.setattr(catalogue, "FOR_SEQUENCES", dict.fromkeys(catalogue.FOR_SEQUENCES, ()))
    return entries


@pytest.fixture(scope="session")
def real_catalogue():
    from headstart.encoders import catalogue

    return list(catalogue.CATALOGUE)


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process, and gives its exit code, output and errors."""
    from headstart.cli.app import run

    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            run([str(each) for each in arguments])
        return stop.value.code, *capsys.readouterr()

    return call
