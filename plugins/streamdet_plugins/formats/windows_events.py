"""What Windows' events mean, as the fields of a `login` record."""

from __future__ import annotations

from streamdet.parsing import np, pl
from streamdet_plugins.formats.common import Cells

DATA = (
    *("TargetUserName", "TargetSid", "TargetLogonId", "SubjectUserName", "SubjectLogonId", "LogonType"),
    *("IpAddress", "Workstation", "WorkstationName", "ProcessName", "Status", "MemberName", "MemberSid"),
    *("ServiceName", "ServiceFileName", "ImagePath", "TaskName", "TaskContent", "TicketEncryptionType"),
)
FIELDS = (
    *("entity", "src", "host", "program", "login", "user", "credential"),
    *("action", "actor", "session", "item", "number", "command", "cipher"),
)

_LOGON, _FAILED_LOGON, _TICKET_GRANTED, _PREAUTH_FAILED, _NTLM = "4624", "4625", "4768", "4771", "4776"
_AUDIT_LOG_CLEARED, _LOG_CLEARED, _SERVICE_INSTALLED = "1102", "104", "7045"
_ACTIONS = {
    "4648": "run_as",
    "4769": "ticket",
    "4720": "new_user",
    **dict.fromkeys(("4728", "4732", "4756"), "new_member"),
    **dict.fromkeys(("4697", _SERVICE_INSTALLED), "new_service"),
    "4698": "new_task",
    **dict.fromkeys((_AUDIT_LOG_CLEARED, _LOG_CLEARED), "cleared_log"),
}
_SECURITY = (_LOGON, _FAILED_LOGON, _TICKET_GRANTED, _PREAUTH_FAILED, _NTLM, *_ACTIONS)
# A wrong name or password, to NTLM and to Kerberos. A locked or expired account is no guess.
_WRONG = ("0xc000006d", "0xc000006a", "0xc0000064", "0x18", "0x6")
# By logon type. People type theirs at the console and into Remote Desktop; jobs and mail clients save them.
_CREDENTIALS = {**dict.fromkeys(("2", "7", "10", "11")), "4": "saved", "8": "saved"}
# The system itself, and services.
_OWN_LOGONS = ("0", "5")
_NOBODY = r"(?i)\$$|^(?:anonymous logon|system|(?:dwm|umfd)-[0-9]+)$"
_LOOPBACK = r"^(?:::1|(?:::ffff:)?127\..*)$"


def is_wanted(cells: Cells) -> np.ndarray:
    """Each provider numbers its own events, so the number alone does not say."""
    event, channel = pl.col("EventID"), pl.col("Channel").str.to_lowercase()
    by_log = pl.col("SourceName").str.to_lowercase().str.ends_with("eventlog")
    wanted = ((channel == "security") & event.is_in(_SECURITY)) | (
        (channel == "system") & ((event == _SERVICE_INSTALLED) | ((event == _LOG_CLEARED) & by_log))
    )
    return pl.DataFrame(cells).select(wanted.fill_null(False)).to_series().to_numpy()


def login_cells(cells: Cells) -> Cells:
    """A column for each of `FIELDS`."""
    known = pl.DataFrame(cells).with_columns(pl.col(*DATA).replace(["", "-"], None))
    event = pl.col("EventID")
    action = event.replace_strict(_ACTIONS, default=None, return_dtype=pl.String)
    is_member, user = action == "new_member", _account(pl.col("TargetUserName"))
    member = pl.coalesce(pl.col("MemberName").str.extract(r"^(?i:cn)=([^,]+)"), "MemberName", "MemberSid")
    address = pl.when(~pl.col("IpAddress").str.contains(_LOOPBACK)).then("IpAddress")
    host = _computer(pl.col("Hostname"))
    cleared = pl.when(action == "cleared_log").then(
        pl.when(event == _AUDIT_LOG_CLEARED).then(pl.lit("Security"))
    )
    return known.select(
        entity=pl.coalesce(address, _computer(pl.coalesce("Workstation", "WorkstationName")), host),
        src=address,
        host=host,
        program=pl.col("ProcessName"),
        login=_outcome(user),
        user=pl.when(is_member).then(member).otherwise(user),
        credential=pl.col("LogonType").fill_null("").replace_strict(_CREDENTIALS, default="network"),
        action=pl.when(_status().is_null() | (_status() == "0x0")).then(action),
        actor=_account(pl.col("SubjectUserName")),
        session=pl.when(event == _LOGON).then("TargetLogonId").otherwise("SubjectLogonId").str.to_lowercase(),
        item=pl.when(is_member)
        .then("TargetUserName")
        .otherwise(pl.coalesce("ServiceName", "TaskName", cleared)),
        number=pl.col("TargetSid"),
        command=pl.coalesce("ServiceFileName", "ImagePath", _task_command()),
        cipher=pl.col("TicketEncryptionType").str.to_lowercase(),
    ).to_dict()


def _outcome(user: pl.Expr) -> pl.Expr:
    """A domain controller's word on an attempt is of another sort than the server's, so it counts once."""
    event, status = pl.col("EventID"), _status()
    by_controller = event.is_in([_TICKET_GRANTED, _PREAUTH_FAILED, _NTLM])
    is_wrong = status.is_in(_WRONG)
    return (
        pl.when(user.str.contains(_NOBODY) | pl.col("LogonType").is_in(_OWN_LOGONS))
        .then(pl.lit("aside"))
        .when((event == _LOGON) | (by_controller & (status == "0x0")))
        .then(pl.lit("success"))
        .when((event == _FAILED_LOGON) & is_wrong.fill_null(True))
        .then(pl.lit("bad_password"))
        .when(by_controller & is_wrong)
        .then(pl.lit("pam_failure"))
        .otherwise(pl.lit("aside"))
    )


def _status() -> pl.Expr:
    return pl.col("Status").str.to_lowercase().str.replace(r"^0x0+([0-9a-f])", "0x${1}")


def _task_command() -> pl.Expr:
    command, arguments = (
        pl.col("TaskContent").str.extract(f"(?:<|&lt;){tag}(?:>|&gt;)(.*?)(?:<|&lt;)/{tag}")
        for tag in ("Command", "Arguments")
    )
    return command + (" " + arguments).fill_null("")


def _account(name: pl.Expr) -> pl.Expr:
    """One spelling for `DOMAIN\\Ana`, `ana@domain` and `ANA`."""
    return name.str.to_lowercase().str.replace_all(r"^.*\\|@.*$", "")


def _computer(name: pl.Expr) -> pl.Expr:
    """Its short name, which is all that NTLM gives."""
    return (
        name.str.strip_chars_start("\\").str.replace(r"^([^.]*[A-Za-z][^.]*)\..*", "${1}").str.to_uppercase()
    )
