import pytest

from streamdet._daemon.config.load import load_config
from streamdet._daemon.output import sink_queue as sink_queue
from streamdet._daemon.output.outputs import Outputs
from support.receivers import Receiver


@pytest.fixture
def receiver():
    started = []

    def start(*arguments, **options):
        started.append(Receiver(*arguments, **options))
        return started[-1]

    yield start
    for server in started:
        server.shutdown()
        server.server_close()


@pytest.fixture
def outputs(registry, monkeypatch):
    """Makes the outputs for these sinks, with short waits between tries."""
    monkeypatch.setattr(sink_queue, "_FIRST_WAIT_S", 0.01)

    def make(*sinks, committer=None, **flags):
        return Outputs(load_config(registry, flags={"sink": list(sinks), **flags}), registry, committer)

    return make


@pytest.fixture
def deliver(outputs):
    def deliver_to(sink, *alerts):
        with outputs(sink) as opened:
            opened.send(alerts)
            opened.finish()

    return deliver_to
