"""Logins and changes to accounts, from system logs and from Windows."""

import pytest

from support import logs, windows
from support.decoding import decode

HOST = "203.0.113.9"
FAILED, REFUSED, SUCCEEDED = "bad_password", "refused_user", "success"
PROFTPD = f"proftpd[1]: 10.0.0.1 (client.example[{HOST}]) - USER ana"
DOVECOT = f"user=<ana>, method=PLAIN, rip={HOST}, lip=10.0.0.1, TLS"


def read(message):
    result = decode(f"2026-03-02T10:00:00Z gw {message}\n")
    assert result.kinds == ["login"]
    return result.filled[0]


@pytest.mark.parametrize(
    ("message", "login"),
    [
        (f"sshd-session[1]: Accepted keyboard-interactive/pam for ana from {HOST} port 5 ssh2", SUCCEEDED),
        (
            f"sshd[1]: error: maximum authentication attempts exceeded for ana from {HOST} port 5 ssh2",
            REFUSED,
        ),
        (f"dovecot: imap-login: Login: {DOVECOT}", SUCCEEDED),
        (f"dovecot: pop3-login: Disconnected (auth failed, 1 attempts in 2 secs): {DOVECOT}", FAILED),
        (f"postfix/smtpd[1]: 4F2: client=x[{HOST}], sasl_method=PLAIN, sasl_username=ana", SUCCEEDED),
        (
            f"postfix/smtpd[1]: warning: x[{HOST}]: SASL LOGIN authentication failed: no, sasl_username=ana",
            FAILED,
        ),
        (f'vsftpd[1]: [ana] FAIL LOGIN: Client "::ffff:{HOST}"', FAILED),
        (f'vsftpd[1]: [ana] OK LOGIN: Client "{HOST}"', SUCCEEDED),
        (f"{PROFTPD} (Login failed): Incorrect password", FAILED),
        (f"{PROFTPD}: no such user found from x [{HOST}] to 10.0.0.1:21", FAILED),
        (f"{PROFTPD}: Login successful.", SUCCEEDED),
        (f"pure-ftpd: (?@{HOST}) [WARNING] Authentication failed for user [ana]", FAILED),
        (f"pure-ftpd: (?@{HOST}) [INFO] ana is now logged in", SUCCEEDED),
    ],
)
def test_an_attempt_is_put_down_to_its_client(message, login):
    assert read(message).items() >= {"entity": HOST, "user": "ana", "login": login}.items()


@pytest.mark.parametrize(
    "message",
    [
        f"sshd[1]: Failed password for invalid user a from 10.0.0.7 port 1 ssh2 from {HOST} port 5 ssh2",
        f"dovecot: imap-login: Aborted (auth failed, 1 attempts): user=<a>, rip=10.0.0.7, >, rip={HOST}, TLS",
        f'vsftpd[1]: [a] OK LOGIN: Client "10.0.0.7"] FAIL LOGIN: Client "{HOST}"',
        f"{PROFTPD} (x[10.0.0.7]) - USER b: Login successful. (Login failed): Incorrect password",
    ],
)
def test_a_user_name_cannot_blame_another_address_or_fake_a_success(message):
    assert read(message).items() >= {"entity": HOST, "login": FAILED}.items()


def test_a_penalty_is_no_new_kind_of_message():
    message = f"sshd[1]: drop connection #0 from [{HOST}]:5 on [10.0.0.1]:22 penalty: failed authentication"
    assert read(message)["login"] == "aside"


@pytest.mark.parametrize("shipper", windows.SHIPPERS)
def test_windows_events_mean_the_same_from_every_shipper(shipper):
    events = [
        windows.failure(0, "CORP\\Ana", f"::ffff:{HOST}"),
        windows.logon(1, "ana@corp.example", HOST),
        windows.event(2, 7045, channel="System", ServiceName="up", ImagePath="C:\\up.exe"),
        windows.event(3, 4624, channel="Application"),
        windows.event(4, 4634, TargetUserName="ana"),
    ]
    result = decode(windows.log(events, shipper))
    assert (result.format, result.kinds, result.rejected) == ("windows", ["login"] * 3 + ["other"] * 2, [])
    failure, logon, service, *_ = result.filled
    attempt = {"entity": HOST, "host": "WS1", "user": "ana"}
    assert failure.items() >= (attempt | {"login": FAILED, "time": logs.START}).items()
    assert logon.items() >= (attempt | {"login": SUCCEEDED}).items()
    assert service.items() >= {"action": "new_service", "item": "up", "command": "C:\\up.exe"}.items()


def test_computers_services_and_locked_accounts_make_no_attempts():
    events = [
        windows.failure(0, "WS2$"),
        windows.logon(1, "backup", kind="5"),
        windows.failure(2, "ana", status="0xC0000234"),
    ]
    assert decode(windows.log(events)).column("login") == ["aside"] * 3


def test_a_bad_windows_line_costs_only_itself():
    good = windows.log([windows.logon(0, "ana")])
    result = decode(good + '{"Channel": "Security"}\n' + good[:40] + "\n" + good)
    assert (result.lines, result.rejected) == ([1, 4], [(2, "no_event_id"), (3, "invalid_json")])
