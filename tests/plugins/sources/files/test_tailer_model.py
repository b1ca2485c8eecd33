"""Random writes, rotations and crashes over numbered lines. STREAMDET_LONG_TESTS=1 runs many more."""

import gzip
import json
import os
import shutil
import tempfile
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from streamdet_plugins.sources.files.follower import Follower
from streamdet_plugins.sources.files.source import FileSource
from support.sources import append

IS_LONG = bool(os.environ.get("STREAMDET_LONG_TESTS"))
HEADER = b"#the same in every file\n"


@dataclass
class Consumer:
    """All that a checkpoint holds."""

    positions: dict = field(default_factory=dict)
    halves: dict = field(default_factory=dict)
    lines: list = field(default_factory=list)

    def take(self, chunk):
        key = chunk.stream, chunk.serial
        *whole, self.halves[key] = (self.halves.get(key, b"") + chunk.data).split(b"\n")
        self.lines += [line for line in whole if not line.startswith(b"#")]
        if chunk.position is not None:
            self.positions[key] = json.dumps(chunk.position)
        elif chunk.last:
            del self.positions[key]


class Tailing(RuleBasedStateMachine):
    @initialize(
        spec=st.sampled_from(["conn.log", "conn.log*", "*.log", "."]),
        header=st.sampled_from([b"", HEADER]),
        max_open_files=st.sampled_from([1, 200]),
    )
    def begin(self, spec, header, max_open_files):
        self.folder = Path(tempfile.mkdtemp())
        self.spec, self.header = str(self.folder / spec), header
        self.options = FileSource.Options(max_open_files=max_open_files)
        self.log = self.folder / "conn.log"
        self.log.write_bytes(header)
        self.now, self.files, self.half = 0.0, 0, b""
        self.file_of, self.at_risk = {}, set()
        self.old_writer = None
        self.stored = Consumer()
        self.start()
        self.read(1)
        self.commit()

    def start(self):
        self.seen, self.queue = deepcopy(self.stored), []
        self.follower = Follower(self.spec, self.options, lambda: self.now)
        self.follower.start(from_start=True, positions=[*map(json.loads, self.seen.positions.values())])

    def new_lines(self, count, file):
        lines = [b"line %d" % (len(self.file_of) + n) for n in range(count)]
        self.file_of |= dict.fromkeys(lines, file)
        return b"".join(line + b"\n" for line in lines)

    def finish_line(self):
        if self.half:
            append(self.log, self.half)
            self.half = b""

    def shift(self):
        self.finish_line()
        self.files += 1
        self.old_writer = None
        rotated = sorted(self.folder.glob("conn.log.*"), key=lambda path: -int(path.name.split(".")[2]))
        for path in rotated:
            _, _, number, *packed = path.name.split(".")
            path.rename(self.folder / ".".join(["conn.log", str(int(number) + 1), *packed]))
        return self.folder / "conn.log.1"

    @rule(count=st.sampled_from([1, 2, 30, 700]), held_back=st.sampled_from([0, 0, 3]))
    def write(self, count, held_back):
        self.finish_line()
        data = (b"" if self.log.exists() else self.header) + self.new_lines(count, self.files)
        append(self.log, data[: len(data) - held_back])
        self.half = data[len(data) - held_back :]

    @precondition(lambda self: self.log.exists())
    @rule(recreate=st.booleans())
    def rename(self, recreate):
        self.old_writer = self.log.rename(self.shift())
        if recreate:
            self.log.write_bytes(self.header)

    @precondition(lambda self: self.old_writer)
    @rule()
    def write_late(self):
        append(self.old_writer, self.new_lines(1, self.files - 1))

    @precondition(lambda self: self.log.exists())
    @rule(looks_in_between=st.booleans())
    def copytruncate(self, looks_in_between):
        shutil.copy(self.log, self.shift())
        if looks_in_between:
            self.read(2)
        self.log.write_bytes(self.header)

    @precondition(lambda self: self.log.exists())
    @rule()
    def truncate(self):
        self.finish_line()
        self.at_risk.add(self.files)
        self.files += 1
        self.old_writer = None
        self.log.write_bytes(self.header)

    @rule(looks_in_between=st.booleans())
    def compress(self, looks_in_between):
        """The files that nobody writes to any more, as logrotate's delaycompress does."""
        for path in self.folder.glob("conn.log.*"):
            if path.suffix != ".gz" and path.name != "conn.log.1":
                packed, target = gzip.compress(path.read_bytes()), Path(f"{path}.gz")
                target.write_bytes(packed[: len(packed) // 2])
                if looks_in_between:
                    self.read(2)
                target.write_bytes(packed)
                path.unlink()

    @rule()
    def neighbour(self):
        """A file that no spec names. On ext4 it takes over a freed inode."""
        (self.folder / f".other{len(list(self.folder.iterdir()))}").write_bytes(b"not ours\n")

    @rule(steps=st.integers(1, 4))
    def read(self, steps):
        for _ in range(steps):
            self.now += 0.1
            self.queue += self.follower.step()

    @rule()
    def wait(self):
        self.now += 6

    @rule(behind=st.integers(0, 2))
    def commit(self, behind=0):
        """The reader may be ahead of what is stored."""
        while len(self.queue) > behind:
            self.seen.take(self.queue.pop(0))
        self.stored = deepcopy(self.seen)

    @rule()
    def crash(self):
        self.follower.close()
        self.start()

    @invariant()
    def no_line_is_torn_or_repeated(self):
        assert len(set(self.stored.lines)) == len(self.stored.lines)
        assert set(self.stored.lines) <= self.file_of.keys()

    def teardown(self):
        if not hasattr(self, "folder"):
            return
        try:
            self.finish_line()
            for _ in range(3):
                self.wait()
                self.read(10 + 3 * self.files)
            self.commit()
            self.no_line_is_torn_or_repeated()
            for file in range(self.files + 1):
                written = [line for line, where in self.file_of.items() if where == file]
                read = [line for line in self.stored.lines if self.file_of[line] == file]
                assert read == (written[: len(read)] if file in self.at_risk else written)
        finally:
            self.follower.close()
            shutil.rmtree(self.folder)


def test_a_file_closed_to_make_room_goes_on_in_its_archive():
    machine = Tailing()
    machine.begin("conn.log*", HEADER, max_open_files=1)
    machine.write(2, held_back=0)
    machine.copytruncate(looks_in_between=True)
    machine.crash()
    machine.write(30, held_back=0)
    machine.rename(recreate=True)
    machine.rename(recreate=False)
    machine.compress(looks_in_between=False)
    machine.teardown()


TestTailing = Tailing.TestCase
TestTailing.settings = settings(
    max_examples=3000 if IS_LONG else 25,
    stateful_step_count=40,
    derandomize=not IS_LONG,
    deadline=None,
    phases=[Phase.generate],  # shrinking takes minutes, and forty steps can be read as they are
    database=None,
    suppress_health_check=list(HealthCheck),
)
