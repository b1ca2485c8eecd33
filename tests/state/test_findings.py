"""An incident's findings, as the state directory keeps and shows them."""

from streamdet._state.database import visit
from support.state import alert, finding, store

OPENING = alert("ee", findings=[finding("download", technique="T1105"), finding("beacon", 1)])


def later(id_, evidence, *findings):
    return alert(id_, incident=OPENING.id, evidence=evidence, findings=findings, record=OPENING.record)


def explained(cli, directory):
    return cli("explain", "ee", "--json", "--state", directory).rows[0]


def test_it_keeps_its_strongest_findings_and_each_other_behaviour_also_after_a_replay(cli, tmp_path):
    peak = [finding("beacon", minute) for minute in range(10, 20)]
    alerts = (
        OPENING,
        later("e1", 30.0, *peak),
        later("e2", 12.0, finding("beacon", 40), finding("upload", 50)),
    )
    for _ in range(2):
        kept = explained(cli, store(tmp_path / "state", *alerts))["findings"]
        assert kept == [OPENING.findings[0], *peak[:8], finding("upload", 50)]


def test_explain_tells_each_finding_with_its_record_and_no_record_twice(cli, tmp_path):
    store(
        directory := tmp_path / "state", OPENING, later("e1", 5.0, finding("upload", 2, summary="a\x1b[2Jb"))
    )
    told = " ".join(cli("explain", "ee", "--state", directory).out.split())
    assert "Findings 2026-03-02T08:00:00Z download ATT&CK T1105 it did download uid=download0 " in told
    assert ("uid=upload2" in told, "\x1b" in told, told.count("uid=ee")) == (True, False, 1)
    assert "uid=" not in cli("explain", "ee", "--records", 0, "--state", directory).out


def test_an_incident_from_before_there_were_findings_has_none_and_can_gain_them(cli, tmp_path):
    with visit(directory := store(tmp_path / "state", OPENING), writes=True) as database:
        database.run("UPDATE incidents SET strongest = json_remove(strongest, '$.findings')")
    assert explained(cli, directory)["findings"] == []
    assert cli("report", tmp_path / "report.html", "--state", directory).status == 0
    store(directory, later("e1", 5.0, finding("upload")))
    assert explained(cli, directory)["findings"] == [finding("upload")]


def test_a_finding_s_figure_grows_with_its_incident_s(cli, scan_log, tmp_path):
    (listed,) = cli("scan", scan_log, "--state", tmp_path / "state").rows
    (stored,) = cli("incidents", "--state", tmp_path / "state").rows
    assert [one["summary"] for one in stored["findings"]] == [stored["summary"]] == [listed["summary"]]
