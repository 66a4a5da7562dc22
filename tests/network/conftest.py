import pytest

from tests.network.machines import Machine


@pytest.fixture
def machine(tmp_path):
    """Makes machines, whose daemons are killed afterwards."""
    made = []

    def make(name, kind=Machine, **options):
        made.append(kind(tmp_path / name, **options))
        return made[-1]

    yield make
    for each in made:
        each.kill_all()
