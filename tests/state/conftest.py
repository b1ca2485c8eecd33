import pytest

from streamdet._commands.synthetic import START
from support.state import alert, store


@pytest.fixture
def state(tmp_path):
    """Three incidents, a day apart. The first has a follow-up alert, `f011`."""
    return store(
        tmp_path / "my state",
        alert("aa11", entity="10.0.0.1", behaviour="scan", evidence=20.0),
        alert("f011", incident="aa11".ljust(16, "0"), time=START + 600, behaviour="scan", evidence=30.0),
        alert("aa22", entity="10.0.0.17", time=START + 86400, behaviour="password_guessing"),
        alert("bb33", entity="2001:db8::7", time=START + 2 * 86400, behaviour="beacon", evidence=15.0),
    )
