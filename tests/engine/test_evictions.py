import numpy as np

import streamdet
from streamdet._commands import synthetic
from streamdet._engine.settings import Choice
from streamdet._state.status import evictions_in
from streamdet.counting import Table, touch
from support.engine import new_engine, replay


class Forgetful(streamdet.Behaviour):
    name, kinds = "forgetful", ("flow",)
    rows = streamdet.Seen("1d", slots=4)

    def measure(self, records):
        return self.rows.first(records, records.key(records.position, records.position))


def test_counting_evictions_changes_nothing_else_in_a_table():
    asked, left = Table(4), Table(4)
    total = 0
    for key in np.random.default_rng(1).integers(1, 9, 500).tolist():
        assert touch(asked.rows, key, 0.0) == touch(left.rows, key, 0.0)
        total += asked.take_evictions()
    assert left.take_evictions() == total > 0
    assert np.array_equal(asked.rows, left.rows)


def test_evictions_are_counted_by_table_and_go_on_after_a_restart():
    flows, table = synthetic.ordinary(hours=1, hosts=5)[:200], "flow/behaviours/forgetful/rows/keys"
    first, second = (new_engine(["tail"], behaviours=[Choice(Forgetful)]) for _ in range(2))
    replay(flows[:100], first, piece=1000)
    assert evictions_in(first.status()) == {table: 96}
    second.restore(first.checkpoint().put)
    replay(flows[100:], second)
    assert evictions_in(second.status()) == {table: 196}
