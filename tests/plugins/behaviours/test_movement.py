"""Movement between hosts alerts, whichever sensor logs it, and a domain's ordinary life does not."""

from random import Random

import pytest

from streamdet.testing import check_behaviour
from streamdet_plugins.behaviours import movement
from support import domain, logs
from support.domain import (
    DAY,
    DC,
    DESKTOPS,
    FILES,
    OTHER_DC,
    RC4,
    calls,
    challenge,
    creation,
    desktop,
    later,
    login,
    mapping,
    opening,
    renaming,
    search,
    session,
    ticket,
)
from support.engine import batches_of, new_engine

HOST, VICTIM, *OTHERS = DESKTOPS
SIGNS = {sign.name: sign for sign in movement.SIGNS}
EITHER_SENSOR = pytest.mark.parametrize("write", [domain.zeek_json, domain.eve])


def each(make, count, gap_s=0.1):
    return [event for n in range(count) for event in make(n * gap_s, n)]


def on_victim(*operations):
    return calls(1, HOST, VICTIM, *operations)


def alerts(events, write=domain.zeek_json):
    text = events if isinstance(events, str) else write(events)
    return new_engine(detectors=()).process(batches_of(text)).alerts


# For each sign, what shows it and words of its sentence.
SHOWN = {
    "remote_service": (on_victim("CreateServiceW"), f"{HOST} created a service on {VICTIM}"),
    "remote_task": (on_victim("SchRpcRegisterTask"), "scheduled a task"),
    "remote_method": (on_victim("ExecQuery", "ExecMethod"), "(ExecMethod)"),
    "remote_object": (on_victim("RemoteCreateInstance"), "DCOM object"),
    "printer_driver": (on_victim("RpcAddPrinterDriverEx"), "printer driver"),
    "registry_change": (on_victim("BaseRegSetValue"), "wrote to the registry"),
    "registry_dump": (on_victim("BaseRegSaveKey"), "saved a registry hive"),
    "admin_share": (mapping(0, HOST, VICTIM, "C$"), f"share C$ on {VICTIM}"),
    "admin_share_sweep": (each(lambda at, n: mapping(at, HOST, OTHERS[n], "ADMIN$"), 9), "of 9 hosts"),
    "program_on_share": (creation(0.5, HOST, VICTIM, "Temp\\a.exe"), "the program a.exe"),
    "password_store": (opening(0, HOST, DC, "Temp\\ntds.dit"), "opened ntds.dit"),
    "encrypted_files": (
        each(lambda at, n: renaming(at, HOST, FILES, f"hr\\{n}.xlsx", f"hr\\{n}.xlsx.k3y"), 21),
        "gave 21 documents",
    ),
    "replication": (calls(0, HOST, DC, "DRSBind", "DRSCrackNames", "DRSGetNCChanges"), "to replicate"),
    "netlogon_guessing": (calls(0, HOST, DC, *["NetrServerAuthenticate3"] * 40), "tried 31 times"),
    "forced_login": (calls(0, HOST, DC, "EfsRpcOpenFileRaw"), "to log in elsewhere"),
    "stored_secret": (calls(0, HOST, DC, "LsarRetrievePrivateData"), "stored system secret"),
    "weak_ticket": (ticket(1, HOST, "ann", "MSSQLSvc/db", RC4), "ticket for MSSQLSvc/db"),
    "weak_tickets": (each(lambda at, n: ticket(at, HOST, "ann", f"HTTP/app{n}", RC4), 4), "for 4 services"),
    "many_tickets": (each(lambda at, n: ticket(at, HOST, "ann", f"HTTP/app{n}"), 9), "for 9 services"),
    "account_probing": (each(lambda at, n: challenge(at, HOST, f"user{n}"), 12), "for about 9 accounts"),
    "unchallenged_logins": (each(lambda at, n: ticket(at + 1, HOST, f"u{n}", request="AS"), 2), "2 accounts"),
    "account_listing": (calls(0, HOST, DC, "SamrEnumerateUsersInDomain"), "listed accounts"),
    "listing_sweep": (each(lambda at, n: calls(at, HOST, OTHERS[n], "NetrShareEnum"), 9), "of 9 hosts"),
    "weak_account_search": (search(0, HOST, "(&(objectClass=user)(servicePrincipalName=*))"), "searched"),
    "first_rdp": (desktop(0, HOST, VICTIM), "first Remote Desktop session"),
    "first_winrm": (session(0, HOST, VICTIM, 5985), "first WinRM session"),
    "first_ssh": (session(0, HOST, VICTIM, 22), "first SSH session"),
    "first_vnc": (session(0, HOST, VICTIM, 5900), "first VNC session"),
    "desktop_attempts": (each(lambda at, n: desktop(at, HOST, VICTIM), 21), "opened 21 remote desktop"),
}


def shown(*names):
    return [event for name in names for event in SHOWN[name][0]]


ATTACKS = {
    "a service": (shown("remote_service"), "T1569.002"),
    "a task": (shown("remote_task"), "T1053.005"),
    "a program on a drive, with no log of calls": (shown("admin_share", "program_on_share"), "T1570"),
    "WMI": (shown("remote_object", "remote_method"), "T1047"),
    "DCOM": (on_victim("RemoteCreateInstance", "unknown-6"), "T1021.003"),
    "a changed service": (shown("admin_share") + on_victim("ChangeServiceConfigW"), "T1569.002"),
    "a saved hive": (shown("registry_dump"), "T1003.002"),
    "a copied directory": (shown("password_store"), "T1003"),
    "DCSync": (shown("replication"), "T1003.006"),
    "Zerologon": (shown("netlogon_guessing"), "T1210"),
    "Kerberoasting": (shown("weak_tickets"), "T1558.003"),
    "AS-REP roasting": (shown("account_probing"), "T1558.004"),
    "share hunting": (shown("listing_sweep"), "T1135"),
    "ransomware that renames": (shown("encrypted_files"), "T1486"),
    "ransomware that copies": (
        each(lambda at, n: creation(at, HOST, FILES, f"{n}.pdf.id[7].x"), 30),
        "T1486",
    ),
    "guessing at a desktop": (shown("desktop_attempts"), "T1110"),
}
HARMLESS = {
    "controllers that replicate": calls(0, DC, OTHER_DC, "DRSBind", "DRSGetNCChanges")
    + calls(9, OTHER_DC, DC, "DRSBind", "DRSCrackNames", "DRSGetNCChanges"),
    "an inventory": on_victim("RemoteCreateInstance", *["ExecQuery"] * 5, "ExecMethod"),
    "every way in at once": shown("first_rdp", "first_winrm", "first_ssh", "admin_share", "remote_object"),
    "a program run from a drive": shown("admin_share") + opening(1, HOST, VICTIM, "tools\\a.exe"),
    "a folder named for the domain": mapping(0, HOST, DC, "C$") + opening(1, HOST, DC, "SYSVOL\\corp.com", 0),
    "tickets for computers": each(lambda at, n: ticket(at, HOST, "ann", f"cifs/pc{n}", RC4), 40),
    "a terminal server's morning": each(lambda at, n: login(at, HOST, f"user{n}"), 60),
    "an old service and a list of users": shown("weak_ticket", "account_listing"),
    **{
        f"files named {name}": each(lambda at, n, name=name: creation(at, HOST, FILES, name.format(n)), 40)
        for name in ("{}.pdf.gpg", "{}.jpg.xmp", ".{}.pdf.Xa81Qz", "{}.pdf:Zone.Identifier", "a.zip.{:03}")
    },
    "encrypted files that are read": each(lambda at, n: opening(at, HOST, FILES, f"{n}.pdf.k3y"), 40),
}


@EITHER_SENSOR
@pytest.mark.parametrize("name", SIGNS)
def test_each_sign_tells_the_same_however_its_log_is_cut_or_restarted(name, write):
    events, words = SHOWN[name]
    if not (sample := write(events)):
        pytest.skip("Suricata does not log a search's filter")
    assert words in check_behaviour(SIGNS[name], sample)


@EITHER_SENSOR
@pytest.mark.parametrize("attack", ATTACKS)
def test_an_attack_alerts_with_no_history(attack, write):
    events, technique = ATTACKS[attack]
    raised = alerts(events, write)
    assert {alert.entity for alert in raised} == {HOST}
    assert technique in {finding["technique"] for alert in raised for finding in alert.findings}


@EITHER_SENSOR
@pytest.mark.parametrize("work", HARMLESS)
def test_ordinary_work_is_quiet_with_no_history(work, write):
    assert alerts(HARMLESS[work], write) == []


@pytest.mark.parametrize(
    ("words", "tickets"),
    [
        ("(servicePrincipalName=*)", "weak_ticket"),
        ("(userAccountControl:1.2.840.113556.1.4.803:=4194304)", "unchallenged_logins"),
    ],
)
def test_a_few_tickets_alert_only_after_a_search_for_their_accounts(words, tickets):
    assert alerts(search(0, HOST, "(servicePrincipalName=HTTP/app)") + shown(tickets)) == []
    (alert,) = alerts(search(0, HOST, words) + shown(tickets))
    assert words in alert.summary


def test_winrm_shows_in_the_log_of_requests_but_forwarded_events_do_not():
    def requests(path):
        names = ["ts", "id.orig_h", "id.resp_h", "uri", "status_code"]
        return logs.zeek_tsv("http", names, [(logs.LATE, HOST, VICTIM, path, 200)])

    assert "first WinRM" in check_behaviour(SIGNS["first_winrm"], requests("/wsman?PSVersion=5.1"))
    with pytest.raises(AssertionError, match="no record of the sample shows it"):
        check_behaviour(SIGNS["first_winrm"], requests("/wsman/subscriptions/1"))


def test_a_server_that_installs_software_every_day_is_told_of_once():
    rounds = [calls(day * DAY + 9, HOST, host, "CreateServiceW") for day, host in enumerate(OTHERS)]
    assert len(alerts([event for events in rounds for event in events])) == 1


@pytest.fixture(scope="module")
def weeks():
    return domain.ordinary_days(Random(1), 21)


@pytest.fixture
def watch(cli, tmp_path):
    def alerts_on(texts):
        for number, text in enumerate([texts] if isinstance(texts, str) else texts):
            (tmp_path / f"{number}.log").write_text(text)
        result = cli("watch", tmp_path, "--from-start", "--once")
        assert result.status == 0
        assert "warning" not in result.err
        return result.rows

    return alerts_on


@pytest.mark.parametrize("write", [domain.zeek_files, domain.zeek_json, domain.eve])
def test_a_domain_is_quiet_for_weeks_and_then_its_intruders_are_not(watch, weeks, write):
    # Each does what the controllers, the administrator or the management server do every day.
    intruders = {
        OTHERS[0]: (calls(0, OTHERS[0], DC, "DRSBind", "DRSGetNCChanges"), "to replicate"),
        OTHERS[1]: (session(0, OTHERS[1], VICTIM, 5985), "first WinRM"),
        OTHERS[2]: (calls(0, OTHERS[2], VICTIM, "RemoteCreateInstance", "ExecMethod"), "WMI"),
        OTHERS[3]: (
            each(lambda at, n: mapping(at, OTHERS[3], DESKTOPS[n], "C$"), 12),
            "administrative shares",
        ),
    }
    attacks = [event for events, _ in intruders.values() for event in later(events, 20.5 * DAY)]
    raised = watch(write(weeks + attacks))
    assert {alert["entity"] for alert in raised} == intruders.keys(), [alert["summary"] for alert in raised]
    for host, (_, words) in intruders.items():
        assert any(words in alert["summary"] for alert in raised if alert["entity"] == host)
