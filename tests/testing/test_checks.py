import socket
import sys
import threading
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import polars as pl
import pytest

import streamdet
from bench.site_logs import day
from streamdet._daemon.plugins.registry import Registry
from streamdet.testing import check_detector, check_format, check_sink, check_source
from support import windows
from support.waiting import LIMIT_S

BUILT_IN = Registry.installed()
CASES = Path(__file__).parents[1] / "cases"
SAMPLES = {
    **{"adguard": day("adguard", 5), "cowrie": day("cowrie_json", 5), "ulogd": day("ulogd", 5)},
    "zeek": (CASES / "zeek-header-change.log").read_text(),
    "zeek-json": (CASES / "zeek-json-variants.jsonl").read_text(),
    "eve": (CASES / "eve-mixed-types.jsonl").read_text(),
    "vpc": (CASES / "vpc-nodata.log").read_text(),
    "access": (CASES / "access-odd-requests.log").read_text(),
    "syslog": (CASES / "syslog-5424-structured-data.log").read_text(),
    "journal": '{"__REALTIME_TIMESTAMP":"1772438400000000","_HOSTNAME":"gw","MESSAGE":"Started cron"}\n',
    "windows": windows.log([windows.logon(0, "bo"), windows.failure(1, "root")]),
    "argus": "StartTime,Dur,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State,TotPkts,TotBytes,SrcBytes\n"
    "2026/03/02 08:00:00.000000,1.5,tcp,10.0.0.1,4000,->,192.0.2.1,80,FSPA_FSPA,9,900,300\n",
    "w3c": "#Version: 1.0\n#Fields: c-ip cs-method cs-uri-stem sc-status\n10.0.0.1 GET / 200\n",
    "csv": "host,load\na,1.5\nb,2.5\n",
    "jsonl": '{"host":"a","load":1.5}\n{"host":"b","load":2.5}\n',
}
DATA = b"one\ntwo\n"


class MedianDistance(streamdet.Detector):
    """Distance from the window's median. Finds spikes; misses broken correlations."""

    name = "median_distance"

    class Options(streamdet.Options):
        min_spread: float = 1e-9  # a constant column must not divide by zero

    def fit(self, window: np.ndarray) -> None:
        self.centre = np.median(window, axis=0)
        self.spread = np.median(abs(window - self.centre), axis=0).clip(self.options.min_spread)

    def score(self, rows: np.ndarray) -> np.ndarray:
        return (abs(rows - self.centre) / self.spread).max(axis=1)


def variant(base, **changes):
    return type("Broken", (base,), changes)


@pytest.mark.parametrize("cls", [MedianDistance, *BUILT_IN.detectors.values()], ids=lambda cls: cls.name)
def test_every_built_in_detector_passes(cls):
    check_detector(cls)


@pytest.mark.parametrize(
    "model",
    [
        "sklearn.svm.OneClassSVM",
        "sklearn.linear_model.SGDOneClassSVM",
        "sklearn.neighbors.LocalOutlierFactor",
        "river.anomaly.OneClassSVM",
        "pyod.models.ecod.ECOD",
    ],
)
def test_a_model_with_habits_of_its_own_is_made_to_pass(model):
    check_detector(BUILT_IN.detectors[model.partition(".")[0]], {"model": model})


def _learns(self, rows):
    self.centre = rows.mean(axis=0)
    self.spread = self.spread * 2
    return MedianDistance.score(self, rows)


def _unseeded(self, window):
    MedianDistance.fit(self, np.random.default_rng().permutation(window)[:50])


def _sits_out(self, window):
    raise streamdet.SitOut("no humidity")


class _Leaky(streamdet.OnlineDetector, MedianDistance):
    learn = MedianDistance.fit

    def snapshot(self):
        return self


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"name": None}, "has no `name`"),
        ({"Options": dict}, "not a subclass of streamdet.Options"),
        ({"__init__": lambda self: None}, "its constructor raised TypeError"),
        ({"score": streamdet.Detector.score}, "a method that it must define is missing"),
        ({"score": lambda self, rows: rows}, r"returned shape \(140, 6\) for 140 rows"),
        ({"score": lambda self, rows: -MedianDistance.score(self, rows)}, "is the sign wrong"),
        ({"score": lambda self, rows: rows.sum(axis=1)}, "far below the usual .* `one_sided`"),
        ({"score": lambda self, rows: rows[:, 0] - rows[:, 0].mean()}, "depends on the rest of its batch"),
        ({"score": _learns}, "`score` must not learn"),
        ({"fit": _unseeded}, "`self.seed`"),
        ({"fit": _sits_out}, r"sat out every trial \(no humidity"),
        ({"reasons": lambda self, row: ["odd"]}, "streamdet.Reason"),
        ({"cumulative": True}, "without `calibrated`"),
    ],
)
def test_a_broken_detector_is_told_what_is_wrong(changes, message):
    with pytest.raises(AssertionError, match=f"Broken: .*{message}"):
        check_detector(variant(MedianDistance, **changes))


def test_options_features_and_snapshots_are_part_of_the_check():
    with pytest.raises(AssertionError, match="NaN or infinity after a window with constant columns"):
        check_detector(MedianDistance, {"min_spread": 0})
    with pytest.raises(AssertionError, match="its snapshot changed"):
        check_detector(_Leaky)
    one_sided = variant(MedianDistance, score=lambda self, rows: rows.sum(axis=1))
    check_detector(one_sided, features=[streamdet.Feature("count", one_sided=True)])


@pytest.mark.parametrize("name", BUILT_IN.formats)
def test_every_built_in_format_passes(name):
    check_format(BUILT_IN.formats[name], SAMPLES[name])


class Numbers(streamdet.Format):
    name = "numbers"
    time_type = pl.Float64

    def number(self, line):
        return int(line) if line.isdecimal() and len(line) < 10 else None

    def parse(self, text, first_line):
        parsed = streamdet.Parsed()
        for at, line in enumerate(text.split("\n")[:-1], first_line):
            if (value := self.number(line)) is None:
                parsed.rejections.append(streamdet.Rejection(at, "not_a_number"))
            else:
                fields = pl.DataFrame({"time": [value]}).cast(self.time_type)
                parsed.batches.append(
                    streamdet.Batch("n", fields, np.array([at]), lambda _, n=value: {"n": n})
                )
        return parsed


def _running_total(self, line):
    self.total = getattr(self, "total", 0) + len(line)
    return self.total


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"number": lambda self, line: int(line)}, "damaged lines raised ValueError"),
        ({"number": lambda self, line: float("nan")}, "None in place of NaN"),
        ({"number": _running_total}, "change after a restart"),
        ({"time_type": pl.Int64}, "time is Int64, and should be Float64"),
        ({"parse": lambda self, text, first: Numbers.parse(self, text, 1)}, "how the stream is cut"),
        ({"parse": lambda self, text, first: Numbers.parse(self, text[:2], first)}, "1 of 3 lines"),
        ({"recognise": classmethod(lambda cls, lines: 0)}, "gave the sample 0"),
    ],
)
def test_a_broken_format_is_told_what_is_wrong(changes, message):
    check_format(Numbers, "1\n2\n3\n")
    with pytest.raises(AssertionError, match=message):
        check_format(variant(Numbers, **changes), "1\n2\n3\n")


def _send(source):
    url = urlsplit(source.address)
    family, peer = (socket.AF_INET, (url.hostname, url.port)) if url.port else (socket.AF_UNIX, url.path)
    with socket.socket(family, source.socket_type) as client:
        client.connect(peer)
        client.sendall(DATA)


@pytest.mark.parametrize("name", [name for name in BUILT_IN.sources if name != "kafka"])  # see tests/kafka
def test_every_built_in_source_passes(name, socket_dir, monkeypatch):
    (file := socket_dir / "log").write_bytes(DATA)
    specs = {"file": str(file), "stdin": "-", "tcp": "tcp://127.0.0.1:0", "udp": "udp://127.0.0.1:0"}
    spec = specs.get(name, f"{name}://{socket_dir}/socket")
    with file.open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        check_source(
            BUILT_IN.sources[name], spec, DATA, feed=_send if "://" in spec else None, timeout_s=LIMIT_S
        )


class Canned(streamdet.Source):
    name = "canned"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"poll": lambda self, timeout_s: None}, "ended after 0 of 8 bytes"),
        ({"poll": lambda self, timeout_s: []}, "did not end"),
        ({"poll": lambda self, timeout_s: [streamdet.Chunk("s", "text")]}, "bytes as its `data`"),
        ({"poll": lambda self, timeout_s: [streamdet.Chunk("s", DATA)]}, "not what was expected"),
        ({"poll": lambda self, timeout_s: threading.Event().wait(LIMIT_S)}, "did not come back"),
        ({"accepts": classmethod(lambda cls, spec: True)}, "meant for other sources"),
    ],
)
def test_a_broken_source_is_told_what_is_wrong(changes, message):
    timeout_s = 0.5 if message.startswith("did not") else LIMIT_S
    with pytest.raises(AssertionError, match=message):
        check_source(variant(Canned, **changes), "canned://", DATA, timeout_s=timeout_s)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (lambda alert: "", "a usual alert did not arrive"),
        (lambda alert: alert.id + alert.entity, "without a time or an entity raised TypeError"),
        (lambda alert: alert.summary, "control characters from a log arrived"),
        (lambda alert: str(alert.record.clear()), "changed an alert"),
    ],
)
def test_a_broken_sink_is_told_what_is_wrong(written, message):
    lines = []
    sink = variant(streamdet.Sink, name="list", send=lambda self, alert: lines.append(written(alert)))
    with pytest.raises(AssertionError, match=message):
        check_sink(sink, "list://", lambda: "\n".join(lines), timeout_s=0)
