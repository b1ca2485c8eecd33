"""`watch` and the other commands as real processes."""

import os
import pty
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from streamdet._commands import synthetic
from streamdet._commands.synthetic import SCANNER, START, SWEEPER
from support.commands import COMMAND
from support.plugins import install_plugin
from support.sources import append

QUICK = ("--detector", "tail")
HEADER = synthetic.zeek_header()
USUAL = synthetic.zeek_rows(synthetic.ordinary(hours=2, hosts=15))
SCAN = synthetic.zeek_rows(synthetic.port_scan(START + 7200))


def test_a_growing_file_alerts_on_new_lines_only_and_through_rotation(daemon, tmp_path):
    log = tmp_path / "conn.log"
    log.write_text(HEADER + USUAL + SCAN)
    watch = daemon("watch", log)
    watch.says(r"learned from [\d,]+ earlier records")
    log.rename(tmp_path / "conn.log.1")
    log.write_text(HEADER)
    append(log, synthetic.zeek_rows(synthetic.port_scan(START + 7300, src=SWEEPER, ports=3000)).encode())
    watch.alerts_on(SWEEPER)
    result = watch.end(signal.SIGTERM)
    assert result.status == 0
    assert SCANNER not in result.out


def test_stdin_shows_warm_up_alerts_before_its_end_and_then_exits(daemon):
    watch = daemon("watch", *QUICK)
    lines = USUAL.splitlines(keepends=True)
    watch.write(HEADER + "".join(lines[:10]))
    watch.says(r"(?s)the format is zeek.*warming up, 10 of \d+")
    watch.write("".join(lines[10:]) + SCAN)
    watch.alerts_on(SCANNER)
    watch.process.stdin.close()
    assert watch.end().status == 0


@pytest.mark.parametrize("scheme", ["tcp", "udp", "unix", "unixgram"])
def test_the_same_lines_alert_through_each_socket(daemon, socket_dir, scheme):
    is_unix, is_stream = scheme.startswith("unix"), scheme in ("tcp", "unix")
    watch = daemon("watch", f"{scheme}://{socket_dir / 's' if is_unix else '127.0.0.1:0'}", *QUICK)
    place = watch.says(r"listening on \w+://(?:127.0.0.1:)?(\S+)")[1]
    lines = (HEADER + USUAL + SCAN).encode().splitlines(keepends=True)
    family = socket.AF_UNIX if is_unix else socket.AF_INET
    with socket.socket(family, socket.SOCK_STREAM if is_stream else socket.SOCK_DGRAM) as client:
        client.connect(place if is_unix else ("127.0.0.1", int(place)))
        for first in range(0, len(lines), 15):
            client.sendall(b"".join(lines[first : first + 15]))
            os.sched_yield()
        while scheme == "udp" and not watch.out and watch.process.poll() is None:
            client.sendall(b"".join(lines[-15:]))  # the kernel may have dropped any of the above
            with suppress(subprocess.TimeoutExpired):
                watch.process.wait(0.05)
        watch.alerts_on(SCANNER)
    result = watch.end(signal.SIGINT)
    assert result.status == 0
    assert "Traceback" not in result.err
    assert not (socket_dir / "s").exists()


HANGS = """
import itertools, logging, threading
import streamdet

class Hangs(streamdet.Detector):
    name = "hangs"
    fits = itertools.count()

    def fit(self, window):
        if next(self.fits):
            logging.warning("the refit hangs")
            threading.Event().wait()

    def score(self, rows):
        return rows.max(axis=1)

@streamdet.hookimpl
def streamdet_detectors():
    return [Hangs]
"""


def test_a_hung_refit_stops_neither_alerts_nor_the_exit(daemon, tmp_path):
    install_plugin(tmp_path, "hangs", HANGS)
    eager = ("--no-group", "--threshold", 0.99)
    watch = daemon("watch", "--detector", "hangs", *QUICK, *eager, env={"PYTHONPATH": str(tmp_path)})
    watch.write(HEADER + USUAL)
    watch.says("the refit hangs")
    watch.write(synthetic.zeek_rows(synthetic.port_scan(START + 7200, src="10.9.9.9")))
    assert "hangs" in watch.alerts_on("10.9.9.9")["detectors"]
    assert watch.end(signal.SIGTERM).status == 0


@pytest.mark.parametrize("command", ["watch", "score"])
def test_a_closed_pipe_ends_the_run_cleanly(daemon, scan_log, command):
    reader, writer = os.pipe()
    run = daemon(command, scan_log, "--quiet", *QUICK, stdout=writer)
    os.close(writer)
    os.close(reader)
    result = run.end()
    assert (result.status, result.err) == (0, "")


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 0)])
def test_an_interrupted_scan_shows_no_traceback(daemon, number, status):
    scan = daemon("scan", "-", *QUICK)
    scan.write(HEADER + SCAN)
    scan.says("the format is zeek")
    result = scan.end(number)
    assert result.status == status
    assert "Traceback" not in result.err


def test_a_terminal_gets_text_and_progress(scan_log):
    screen, terminal = pty.openpty()
    env = os.environ | {"TERM": "xterm", "NO_COLOR": "1"}
    with subprocess.Popen([*COMMAND, "scan", scan_log, *QUICK], stdout=terminal, stderr=terminal, env=env):
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # how Linux reports the end of a terminal
            while data := os.read(screen, 4096):
                shown += data
    os.close(screen)
    text = shown.decode().replace("\r\x1b[K", "")
    assert f"Z  {SCANNER} (inside)  " in text
    assert "preparing the detectors" in text
    assert "{" not in text
    assert "\x1b" not in text


@pytest.mark.parametrize(("arguments", "shown"), [("--version", "streamdet 0."), ("scan --help", "--top N")])
def test_help_and_version_import_nothing_heavy(arguments, shown):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments.split()]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert shown in result.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "polars", "numba", "sklearn", "river", "rich", "pluggy"}
