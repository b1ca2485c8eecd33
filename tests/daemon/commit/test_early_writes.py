"""The bulk of a commit is stored ahead of it, and counts only with it."""

import numpy as np
import pytest

from streamdet._commands import synthetic
from streamdet._daemon.commit.checkpoint import CheckpointPart
from streamdet._daemon.input.piece import Piece
from streamdet._state import checkpoints
from streamdet._state.database import own
from support.engine import new_engine, replay

FLOWS = sorted(synthetic.ordinary(hours=4, hosts=10), key=lambda flow: flow.time)
STEP = len(FLOWS) // 10


class Run:
    """Goes on from what the database holds, a tenth of the flows at a time."""

    def __init__(self, database):
        self.database, self.engine = database, new_engine()
        self.part = CheckpointPart(database, self.engine)

    def learn(self, tenth):
        scored = replay(FLOWS[tenth * STEP : (tenth + 1) * STEP], self.engine).scored
        self.part.note(Piece([]), scored)
        return [run.rows.matrix for one in scored for run in one.runs]

    def write_early(self):
        self.part.write_early(self.database).result()

    def commit(self):
        with self.database.transaction():
            self.part.write(self.database)
        self.part.committed()


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr("streamdet._engine.checkpoint.store._MAX_DELTAS", 2)
    with own(tmp_path / "state") as database:
        (run := Run(database)).learn(0)
        run.commit()
        yield run


def stored(run):
    return run.database.value("SELECT count(*) FROM blobs")


def assert_a_restart_goes_on_alike(run, tenth):
    restarted = Run(run.database)
    np.testing.assert_array_equal(np.concatenate(restarted.learn(tenth)), np.concatenate(run.learn(tenth)))


def test_what_was_written_early_and_what_came_meanwhile_are_both_kept(run):
    for tenth in (1, 3, 5, 7):
        run.learn(tenth)
        run.write_early()
        run.learn(tenth + 1)
        run.commit()
    assert_a_restart_goes_on_alike(run, 9)


def test_superseded_blobs_do_not_pile_up(run):
    unused = []
    for tenth in range(1, 10):
        run.learn(tenth)
        run.write_early()
        run.commit()
        unused.append(stored(run) - len(checkpoints.blobs(run.database)))
    assert 0 < unused[-1] < 2 * unused[2]
    run.commit()
    assert stored(run) == len(checkpoints.blobs(run.database))


def test_a_crash_after_an_early_write_leaves_the_last_commit(run):
    before = checkpoints.blobs(run.database)
    run.learn(1)
    run.write_early()
    assert stored(run) > len(before)
    assert checkpoints.blobs(run.database) == before

    (restarted := Run(run.database)).learn(1)
    restarted.commit()
    assert stored(run) == len(checkpoints.blobs(run.database))
    assert_a_restart_goes_on_alike(restarted, 2)


def test_what_could_not_be_written_early_goes_with_the_commit(run):
    before, directory = stored(run), run.database.directory
    run.learn(1)
    moved = directory.rename(directory.with_name("moved"))
    run.write_early()
    moved.rename(directory)
    assert stored(run) == before
    run.commit()
    assert_a_restart_goes_on_alike(run, 2)


def test_a_commit_that_fails_after_an_early_write_can_be_made_again(run):
    run.learn(1)
    run.write_early()
    run.database.run("BEGIN")
    run.part.write(run.database)
    run.database.run("ROLLBACK")
    run.learn(2)
    run.commit()
    assert_a_restart_goes_on_alike(run, 3)
