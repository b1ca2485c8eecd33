"""The order in which `scan` and `watch` get the records of several files."""

import gzip
import json
import os
from collections import Counter
from itertools import accumulate, pairwise
from random import Random

import pytest

from streamdet._commands.synthetic import START
from streamdet._daemon.config.load import Config
from streamdet._daemon.input import catch_up, merge
from streamdet._daemon.input.intake import Intake
from streamdet._daemon.input.updates import superseded
from support.sources import append

YEAR_2099 = 4_070_908_800
DAY = 86_400


def header(log):
    columns = "ts\tuid\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_p\tproto\t"
    columns += {"conn": "conn_state", "dns": "query"}[log]
    return f"#separator \\x09\n#path\t{log}\n#fields\t{columns}\n".encode()


def rows(name, times, first=0):
    """Each has a `uid` that says where it is from."""
    row = "{:.6f}\t{}/{}\t10.0.0.1\t999\t10.0.0.2\t53\tudp\tSF\n"
    return "".join(row.format(time, name, n) for n, time in enumerate(times, first)).encode()


def write(path, times, log="conn"):
    data = header(log) + rows(path.name, times)
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def every(step, count, start=0):
    return [START + start + n * step for n in range(count)]


def records(*pieces):
    places = [(line, one, i) for piece in pieces for one in piece.batches for i, line in enumerate(one.lines)]
    return [batch.record(i) for _, batch, i in sorted(places, key=lambda place: place[0])]


def uids(pieces):
    return [record["uid"] for piece in pieces for record in records(piece)]


def in_order(files):
    """By the latest time so far in each file, then by file, then by line."""
    places = [
        (latest, number, line, f"{name}/{line}")
        for number, (name, times) in enumerate(files.items())
        for line, latest in enumerate(accumulate(times, max))
    ]
    return [place[-1] for place in sorted(places)]


class Runs:
    """Runs of the intake alone. With `keeps`, each goes on from what the last ones have been given."""

    def __init__(self, registry):
        self._registry = registry
        self._bookmarks = {}
        self.lines = Counter()

    def start(self, *specs, keeps=False, options=None, **flags):
        source = self._registry.sources["file"].Options(**options or {})
        config = Config().model_copy(update={"sources": {"file": source}})
        intake = Intake(list(map(str, specs)), config, self._registry, **{"merge": True} | flags)
        if keeps:
            intake.give_updates([one for _, one in sorted(self._bookmarks.items()) if one.position])
        return intake

    def read(self, *specs, crash_after=None, **flags):
        pieces = []
        with self.start(*specs, **flags) as intake:
            for piece in intake:
                self._store(piece)
                pieces += [piece] if piece.batches else []
                if len(pieces) == crash_after:
                    break
        return pieces

    def _store(self, piece):
        for update in piece.updates:
            self.lines.update(good=update.good, skipped=update.skipped, **update.rejected)
            if one := update.bookmark:
                key = one.serial, one.stream
                self._bookmarks[key] = superseded(self._bookmarks.get(key), one)


@pytest.fixture
def runs(registry):
    return Runs(registry)


@pytest.fixture
def sizes(monkeypatch):
    def set_sizes(read_bytes, piece_records):
        monkeypatch.setattr(catch_up, "_MAX_READ_BYTES", read_bytes)
        for module in (catch_up, merge):
            monkeypatch.setattr(module, "PIECE_RECORDS", piece_records)

    return set_sizes


def random_files(folder, rng):
    """Dense and sparse, early and late, with ties, late rows and torn lines."""
    files = {}
    for number in range(rng.randint(2, 5)):
        name = f"{'abcde'[number]}.log{rng.choice(['', '.gz'])}"
        times = every(rng.choice([0, 1, 7, 900]), rng.choice([1, 12, 150, 300]), rng.choice([0, 100, DAY]))
        files[name] = [time - rng.choice([0, 0, 0, 5, 600]) for time in times]
        lines = [
            line + b"torn\n" * (n % 50 == 49)
            for n, line in enumerate(rows(name, files[name]).splitlines(True))
        ]
        data = header(rng.choice(["conn", "dns"])) + b"".join(lines)
        (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return files


@pytest.mark.parametrize("seed", range(10))
def test_the_order_is_the_same_whatever_is_read_at_a_time(runs, sizes, tmp_path, seed):
    files = random_files(tmp_path, rng := Random(seed))
    assert uids(runs.read(tmp_path)) == in_order(files)
    sizes(rng.randint(300, 4000), rng.randint(5, 100))
    assert uids(runs.read(*(tmp_path / name for name in files))) == in_order(files)


@pytest.mark.parametrize("seed", range(10))
def test_crashes_change_neither_the_order_nor_the_counts(runs, sizes, tmp_path, seed):
    files, seen = random_files(tmp_path, rng := Random(seed)), []
    options = {"max_open_files": rng.choice([1, 200])}
    for crash_after in (1, 2, 1, 3, None):
        sizes(rng.randint(1000, 9000), rng.randint(5, 40))
        seen += uids(runs.read(tmp_path, keeps=True, crash_after=crash_after, options=options))
    assert seen == in_order(files)
    torn = sum(len(times) // 50 for times in files.values())
    assert runs.lines == Counter(good=len(seen), skipped=3 * len(files), wrong_width=torn)


def test_a_file_that_is_rotated_and_packed_in_mid_merge_goes_on_after_its_last_scored_line(
    runs, sizes, tmp_path
):
    files = {"a.log": every(2, 200), "b.log": every(2, 200, start=1)}
    paths = [write(tmp_path / name, times) for name, times in files.items()]
    sizes(1 << 20, 25)
    seen = uids(runs.read(*paths, keeps=True, crash_after=1))
    assert 0 < len(seen) < 100
    (tmp_path / "a.log.1.gz").write_bytes(gzip.compress(paths[0].read_bytes()))
    paths[0].unlink()
    paths[0].write_bytes(rows("a.log", every(2, 30, start=400), first=200))  # without a header
    seen += uids(runs.read(*paths, keeps=True))
    assert seen == in_order(files | {"a.log": every(2, 230)})


@pytest.mark.parametrize("stray", [YEAR_2099, 1])
@pytest.mark.parametrize("at", [0, 1, 20, 38, 39])
def test_a_stray_time_moves_no_other_row(runs, tmp_path, stray, at):
    files = {"a.log": every(DAY, 40), "b.log": every(DAY, 40, start=1)}
    write(tmp_path / "a.log", [stray if n == at else time for n, time in enumerate(files["a.log"])])
    write(tmp_path / "b.log", files["b.log"])
    seen = uids(runs.read(tmp_path))
    assert [uid for uid in seen if uid[0] == "a"] == [f"a.log/{n}" for n in range(40)]
    assert [uid for uid in seen if uid != f"a.log/{at}"] == [u for u in in_order(files) if u != f"a.log/{at}"]


def test_ties_and_files_without_times_go_in_the_order_given(runs, tmp_path):
    for name in "xyz":
        (tmp_path / name).write_text("uid,size\n" + "".join(f"{name}/{n},{n}\n" for n in range(20)))
    for name in "ab":
        write(tmp_path / name, [START] * 20)
    seen = uids(runs.read(*(tmp_path / name for name in "zbayx")))
    assert seen == [f"{name}/{n}" for name in "zbayx" for n in range(20)]


def test_pieces_are_large_and_have_one_batch_of_a_kind_whatever_its_columns(runs, tmp_path):
    write(tmp_path / "a.log", every(3, 9000))
    write(tmp_path / "b.log", every(3, 9000, start=1), "dns")
    flow = {"src_ip": "10.0.0.3", "dst_ip": "10.0.0.4", "duration": 2.5}
    (tmp_path / "c.json").write_text("".join(json.dumps({"ts": t} | flow) + "\n" for t in every(3, 9000, 2)))
    pieces = runs.read(tmp_path)
    assert len(pieces) <= 4
    assert all(
        [batch.kind for batch in piece.batches] in (["flow", "dns"], ["dns", "flow"]) for piece in pieces
    )
    assert [float(record["ts"]) for record in records(*pieces)] == every(1, 27_000)
    flows = pieces[0].batches[0]
    assert flows.fields.select("src", "duration").rows()[:2] == [("10.0.0.1", None), ("10.0.0.3", 2.5)]
    assert flows.fields["time"].to_list() == [float(flows.record(i)["ts"]) for i in range(len(flows))]


def test_tables_whose_headers_are_spelt_differently_share_their_columns(runs, tmp_path):
    for start, column in enumerate(["queue_size", "Queue Size"]):
        lines = [f"{time:.0f},{time - START:.0f}\n" for time in every(2, 50, start)]
        (tmp_path / f"{start}.csv").write_text(f"time,{column}\n" + "".join(lines))
    ((batch,),) = (piece.batches for piece in runs.read(tmp_path))
    assert batch.table.to_dict(as_series=False) == {"queue_size": list(range(100))}


def test_history_shares_no_piece_with_news_and_does_not_take_turns_by_the_record(runs, tmp_path):
    old = write(tmp_path / "a.log", every(1, 20, start=-20))
    runs.read(old, keeps=True)
    append(old, rows("a.log", every(1, 1800), first=20))
    added = write(tmp_path / "b.log", every(1, 1800), "dns")
    pieces = runs.read(old, added, keeps=True, from_start=False)
    seen = [(piece.history, [(batch.kind, len(batch)) for batch in piece.batches]) for piece in pieces]
    assert seen == [(True, [("dns", 600)]), (False, [("flow", 600)])] * 3


@pytest.mark.parametrize("keeps", [False, True])
def test_hourly_files_are_opened_only_as_they_come_due(runs, tmp_path, monkeypatch, caplog, keeps):
    monkeypatch.setattr(merge, "MAX_OPEN_FILES", 6)
    files = {
        f"{log}-h{hour}.gz": every(180, 20, hour * 3600) for log in ("conn", "dns") for hour in range(25)
    }
    for name, times in files.items():
        write(tmp_path / name, times, name.partition("-")[0])
    most, read = [], catch_up.CatchUp._read
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208

    def read_and_count(*args, **more):
        most.append(len(os.listdir("/dev/fd")) - before)  # noqa: PTH208
        return read(*args, **more)

    monkeypatch.setattr(catch_up.CatchUp, "_read", read_and_count)
    assert uids(runs.read(tmp_path, keeps=keeps, options={"max_open_files": 6})) == in_order(files)
    assert max(most) <= 6
    assert "overlap" not in caplog.text


def test_past_the_limit_a_file_waits_for_another_to_end(runs, sizes, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(merge, "MAX_OPEN_FILES", 2)
    for name, count in (("a", 50), ("b", 100), ("c", 100)):
        write(tmp_path / name, every(1, count))
    expected = [f"{name}/{n}" for n in range(50) for name in "ab"][:-1] + [f"c/{n}" for n in range(49)]
    expected += [f"{name}/{n}" for n in range(49, 100) for name in "bc"]
    assert uids(runs.read(tmp_path)) == expected
    assert caplog.text.count("more than 2 files overlap in time") == 1
    sizes(500, 7)
    assert uids(runs.read(tmp_path)) == expected


def test_a_file_that_is_no_log_is_reported_once_and_costs_only_itself(runs, tmp_path, caplog):
    write(tmp_path / "a.log", every(1, 30))
    (tmp_path / "b.log").write_bytes(Random(0).randbytes(5000))
    assert len(uids(runs.read(tmp_path))) == 30
    assert caplog.text.count("Leaving it out") == 1


def test_without_merging_files_keep_their_turns(runs, tmp_path):
    paths = [write(tmp_path / "b", every(1, 20, start=5)), write(tmp_path / "a", every(1, 20))]
    assert uids(runs.read(*paths, merge=False)) == [f"{name}/{n}" for name in "ba" for n in range(20)]


def test_following_merges_the_backlog_and_then_waits_for_no_silent_log_or_pipe(runs, tmp_path):
    files = {"a.log": every(2, 40), "b.log": every(2, 40, start=1)}
    paths = [write(tmp_path / name, times) for name, times in files.items()]
    os.mkfifo(tmp_path / "pipe")
    pieces = []
    with runs.start(tmp_path / "pipe", *paths, follow=True) as intake:
        for piece in intake:
            pieces += [piece] if piece.batches else []
            if piece.batches and len(uids(pieces)) == 80:
                append(paths[1], rows("b.log", [START + DAY], first=40))
            if len(uids(pieces)) == 81:
                intake.stop()
    assert uids(pieces) == [*in_order(files), "b.log/40"]
    assert [piece.backlog for piece in pieces[-2:]] == [True, False]


def test_a_live_source_is_not_held_up_by_a_merge(runs, sizes, tmp_path):
    paths = [write(tmp_path / name, every(1, 20_000)) for name in "ab"]
    os.mkfifo(tmp_path / "pipe")
    sizes(1000, 10)
    seen = []
    with runs.start(*paths, tmp_path / "pipe", follow=True) as intake:
        append(tmp_path / "pipe", header("conn") + rows("pipe", [START + DAY]))
        for piece in intake:
            seen += uids([piece])
            if "pipe/0" in seen:
                intake.stop()
    assert len(seen) < 20_000
    assert all(a < b for a, b in pairwise(int(uid[2:]) for uid in seen if uid[0] == "a"))
