import pytest

from support.kafka import Cluster


@pytest.fixture
def cluster():
    started = Cluster(brokers=2)
    yield started
    started.close()
