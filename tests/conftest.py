import gc
import logging
import shutil
import tempfile
from pathlib import Path

import pytest

from streamdet._cli import run
from streamdet._commands import synthetic
from streamdet._daemon.plugins.registry import Registry
from support.commands import Daemon, Result
from support.state import alert, store


@pytest.fixture(scope="session")
def registry():
    return Registry.installed()


@pytest.fixture(scope="session")
def scan_log(tmp_path_factory):
    """A labelled conn.log: two ordinary hours, with a port scan near the end. Do not change the file."""
    flows = synthetic.ordinary(hours=2, hosts=15) + synthetic.port_scan(synthetic.START + 6000, ports=300)
    path = tmp_path_factory.mktemp("logs") / "conn.log"
    path.write_text(synthetic.zeek_log(flows, labelled=True))
    return path


@pytest.fixture
def cli(capfd):
    """Runs a command in this process, which saves the seconds that a new one spends on imports."""

    def run_command(*arguments):
        handlers, thresholds = logging.root.handlers[:], gc.get_threshold()
        try:
            status = run([str(argument) for argument in arguments])
        finally:
            gc.unfreeze()  # `watch` tunes the collector for a process that it has to itself
            gc.set_threshold(*thresholds)
            logging.root.handlers[:] = handlers
            logging.captureWarnings(False)
            for name in ("streamdet", "streamdet_plugins"):
                logging.getLogger(name).setLevel(logging.NOTSET)
        return Result(status, *capfd.readouterr())

    return run_command


@pytest.fixture
def daemon():
    """Starts a command as a process of its own, and kills it if the test has not ended it."""
    started = []

    def start(*arguments, **options):
        started.append(Daemon(*arguments, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()


@pytest.fixture
def state(tmp_path):
    """Three incidents, a day apart. The first has a follow-up alert, `f011`."""
    return store(
        tmp_path / "my state",
        alert("aa11", entity="10.0.0.1", behaviour="scan", evidence=20.0),
        alert(
            "f011",
            incident="aa11".ljust(16, "0"),
            time=synthetic.START + 600,
            behaviour="scan",
            evidence=30.0,
        ),
        alert("aa22", entity="10.0.0.17", time=synthetic.START + 86400, behaviour="password_guessing"),
        alert(
            "bb33", entity="2001:db8::7", time=synthetic.START + 2 * 86400, behaviour="beacon", evidence=15.0
        ),
    )


@pytest.fixture
def socket_dir():
    """The path of a Unix socket may have only about 100 characters, which `tmp_path` can exceed."""
    path = Path(tempfile.mkdtemp(prefix="sd"))
    yield path
    shutil.rmtree(path)
