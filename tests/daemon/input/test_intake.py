import threading
from types import SimpleNamespace

import pytest

import streamdet
from streamdet import Chunk
from streamdet._commands import synthetic
from streamdet._daemon import fit_threads
from streamdet._daemon.config.schema import Config
from streamdet._daemon.input.inbox import Inbox
from streamdet._daemon.input.intake import Intake
from streamdet._daemon.plugins.registry import Registry
from streamdet._daemon.process import Failure


def test_small_chunks_of_a_stream_are_joined_but_not_across_its_end():
    inbox = Inbox(1)
    old = Chunk("a", b"0", history=True)
    end = Chunk("a", b"", last=True)
    inbox.put(0, [old, Chunk("a", b"1"), Chunk("b", b"x"), Chunk("a", b"2"), end, Chunk("a", b"3")])
    taken = [chunk for _, chunk in inbox.take(0)]
    assert taken == [old, Chunk("a", b"12"), Chunk("b", b"x"), end, Chunk("a", b"3")]


def test_a_full_queue_holds_back_its_own_reader_and_no_other():
    inbox = Inbox(2)
    flood = Chunk("busy", b"x" * (2 << 20))
    inbox.put(0, [flood])
    reader = threading.Thread(target=inbox.put, args=(0, [flood]))
    reader.start()
    inbox.put(1, [Chunk("quiet", b"y")])
    assert [(source, len(chunk.data)) for source, chunk in inbox.take(0)] == [(0, 2 << 20), (1, 1)]
    reader.join()
    inbox.reader_ended()
    inbox.reader_ended()
    assert inbox.take(0) == [(0, flood)]
    assert inbox.take(0) is None


class Endless(streamdet.Source):
    name = "endless"
    lines = synthetic.zeek_log(synthetic.sweep(synthetic.START)).encode()

    def poll(self, timeout_s):
        if self.spec.endswith("broken"):
            raise RuntimeError("cable cut")
        return [Chunk("flood", self.lines)]


class Crowd(streamdet.Source):
    name = "crowd"

    def poll(self, timeout_s):
        return [Chunk(f"file{n}", b"a,b\n%d,1\n%d,2\n" % (n, n), last=True) for n in range(20)]


@pytest.fixture
def follow():
    registry = Registry.installed()
    registry.register(SimpleNamespace(streamdet_sources=streamdet.hookimpl(lambda: [Endless, Crowd])), "test")
    return lambda *specs: Intake([str(spec) for spec in specs], Config(), registry, follow=True)


def test_a_source_that_never_pauses_does_not_starve_another(follow, tmp_path):
    (tmp_path / "a.log").write_text(synthetic.zeek_log(synthetic.upload(synthetic.START)))
    entities = set()
    with follow("endless://", tmp_path / "a.log") as intake:
        for piece in intake:
            entities.update(batch.fields["entity"][0] for batch in piece.batches)
            if len(entities) == 2:
                intake.stop()
    assert entities == {synthetic.SWEEPER, synthetic.UPLOADER}


def test_small_files_are_scored_together_and_each_record_knows_its_file(follow):
    with follow("crowd://") as intake:
        (batch,) = next(piece.batches for piece in intake if piece.batches)
    told = [(batch.record(at)["a"], batch.stream_of(batch.lines[at])) for at in range(40)]
    assert told == [(n, f"file{n}") for n in range(20) for _ in range(2)]


def test_a_source_that_raises_ends_the_run_with_its_name(follow):
    with follow("endless://", "endless://broken") as intake, pytest.raises(Failure, match=r"endless.*cable"):
        list(intake)


def test_a_hung_refit_holds_up_no_other():
    release = threading.Event()
    hung = fit_threads.submit(release.wait)
    assert fit_threads.submit(lambda: threading.current_thread().daemon).result() is True
    assert isinstance(fit_threads.submit(lambda: 1 / 0).exception(), ZeroDivisionError)
    assert not hung.done()
    release.set()
