import subprocess
import sys
from importlib.resources import files

from streamdet._daemon.first_run import FirstRun

LIST_KERNELS = """
import json, sys
from streamdet._cli import run
from streamdet._daemon.first_run.signatures import described, example
from streamdet.methods._compiled import Kernel

lines, call = {}, Kernel.__call__

def note(self, *arguments):
    signature, type_of = json.dumps(described(arguments), separators=(",", ":")), self.dispatcher.typeof_pyval
    is_right = type_of(example(json.loads(signature))) == type_of(arguments)
    lines[f"{self.__module__}:{self.__name__} {signature if is_right else 'other types'}"] = None
    return call(self, *arguments)

Kernel.__call__ = note
run(["scan", "--quiet", "--sink", sys.argv[2], sys.argv[1]])
print(*lines, sep="\\n")
"""


def test_the_list_has_the_kernels_that_a_scan_of_flows_calls(scan_log, tmp_path):
    command = [sys.executable, "-c", LIST_KERNELS, scan_log, tmp_path / "alerts.jsonl"]
    called = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    (tmp_path / "kernels.txt").write_text(called)
    assert "other types" not in called
    listed = (files("streamdet._daemon.first_run") / "kernels.txt").read_text()
    assert set(listed.splitlines()) == set(called.splitlines()), f"copy {tmp_path / 'kernels.txt'} over it"


def test_a_helper_fills_the_cache_with_its_share(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    lines = (files("streamdet._daemon.first_run") / "kernels.txt").read_text().splitlines()
    number = next(at for at, line in enumerate(reversed(lines)) if ":_mix_each " in line)
    command = [sys.executable, "-m", "streamdet._daemon.first_run", str(number), str(len(lines))]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as helper:
        assert helper.wait() == 0
    assert [path.name.partition("-")[0] for path in tmp_path.rglob("*.nbc")] == ["_keys._mix_each"]


def test_compiling_is_announced_once_and_counted(caplog):
    class Console(list):
        status = list.append

    caplog.set_level("INFO", "streamdet")
    first_run = FirstRun(shown := Console())
    first_run.compiling(False)
    first_run.compiling(False)
    assert shown == ["compiling kernel 1", "compiling kernel 2"]
    assert ["cannot be cached" in message for message in caplog.messages] == [True]
