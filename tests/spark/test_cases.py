"""Signs from several logs meet in one case, whichever shards their records reach. No JVM is needed."""

import pytest

from streamdet._commands.synthetic import START
from streamdet._text.moments import rfc3339
from support import logs
from support.spark import Stages, job_of

pytest.importorskip("pyarrow")

HOSTS = [f"10.0.0.{number}" for number in range(2, 10)]
PLUGIN = """
import streamdet

class Fetch(streamdet.Sign):
    name, kinds, prior, stage = "fetch", "http", 0.02, "delivery"
    says = "{who} fetched {path} from {peer}"

    def host(self, records):
        return records.text("dst")

    def peer(self, records):
        return records.text("src")

    def measure(self, records):
        return records.text("path") == "/tool"

class Greeting(streamdet.Sign):
    name, kinds, prior, stage = "greeting", "tls", 0.02, "control"
    says = "{who} greeted {peer}"

    def measure(self, records):
        return records.text("name") == "odd.example"
"""


def http_log(*more):
    rows = [(START + 20 * n, HOSTS[n % 8], "10.0.9.9", "/") for n in range(400)]
    return logs.zeek_tsv("http", ["ts", "id.orig_h", "id.resp_h", "uri"], [*rows, *more])


def ssl_log(*more):
    rows = [(START + 15 * n, HOSTS[n % 8], "10.0.9.9", "intranet.example") for n in range(400)]
    return logs.zeek_tsv("ssl", ["ts", "id.orig_h", "id.resp_h", "server_name"], [*rows, *more])


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "signs.py").write_text(PLUGIN)
    return str(tmp_path / "signs.py")


@pytest.fixture
def files():
    """Two signs for each of three hosts: in two logs, under two entities, and in either order."""
    fetches = [
        (START + at, f"10.0.9.{who[-1]}", who, "/tool")
        for at, who in zip((1001, 2061, 3001), HOSTS, strict=False)
    ]
    hellos = [
        (START + at, who, f"10.0.9.{who[-1]}", "odd.example")
        for at, who in zip((1061, 2001, 3061), HOSTS, strict=False)
    ]
    return http_log(*fetches), ssl_log(*hellos)


@pytest.mark.parametrize("shards", [1, 4])
@pytest.mark.parametrize("piece_records", [150, 16384])
def test_the_logs_of_a_micro_batch_are_merged_as_scan_merges_them(
    cli, files, plugin, shards, piece_records, tmp_path, monkeypatch
):
    monkeypatch.setattr("streamdet.spark._pieces._PIECE_RECORDS", piece_records)
    (folder := tmp_path / "logs").mkdir()
    for number, text in enumerate(files):
        (folder / f"{number}.log").write_text(text)
    rows = cli("scan", folder, "--plugin", plugin).rows
    scanned = {one["id"]: one["summary"].replace(" (odd.example)", "") for one in rows}  # Spark names nothing

    alerts = Stages(job_of(shards=shards, plugin=plugin)).alerts(*files)

    assert [(one.entity, one.time - START) for one in alerts] == list(
        zip(HOSTS, (1061, 2061, 3061), strict=False)
    )
    assert {one.id: one.summary for one in alerts} == scanned


def test_a_case_goes_on_from_one_micro_batch_to_the_next(files, plugin):
    stages = Stages(job_of(shards=4, plugin=plugin))
    assert stages.alerts(files[0]) == []
    first = stages.alerts(files[1])[0].to_dict()
    found = [(one["time"], one["behaviour"]) for one in first["findings"]]
    assert found == [(rfc3339(START + 1001), "fetch"), (rfc3339(START + 1061), "greeting")]


def test_every_shard_learns_of_a_certificate_and_it_is_counted_once():
    names = ["ts", "fingerprint", "certificate.subject", "certificate.issuer"]
    certificates = logs.zeek_tsv("x509", names, [(START + n, f"f{n}", "CN=a", "CN=a") for n in range(8)])
    handshakes = logs.zeek_tsv(
        "ssl",
        ["ts", "id.orig_h", "id.resp_h", "id.resp_p", "established", "cert_chain_fps"],
        [(START + 60 + n, who, f"203.0.113.{n}", 443, "T", f"f{n}") for n, who in enumerate(HOSTS)],
    )
    job = job_of(shards=4, home_net=["10.0.0.0/8"], threshold=0.999)
    outcomes, progress = Stages(job).micro_batch(certificates, handshakes)
    told = {one.entity for outcome in outcomes for one in outcome.alerts if "self-signed" in one.summary}
    assert told == set(HOSTS)
    assert progress.good == sum(count for _, count, _ in progress.minutes) == 16
