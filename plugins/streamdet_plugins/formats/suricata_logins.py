"""How a login went, which EVE leaves to be worked out, under the names and in the words of Zeek's logs."""

from __future__ import annotations

from collections.abc import Callable

from streamdet.parsing import pl
from streamdet_plugins.formats.common import Cells

_KERBEROS = ("krb5.msg_type", "krb5.failed_request", "krb5.error_code")
_NTLM = ("smb.status",)
_VNC = ("rfb.authentication.security_result",)


def _outcome(cells: pl.Series, **meanings: str) -> pl.Series:
    return cells.replace_strict(meanings, default=None, return_dtype=pl.String)


def _kerberos(cells: Cells) -> Cells:
    message, failed, error = (cells[name] for name in _KERBEROS)
    answered = _outcome(message, KRB_AS_REP="true", KRB_TGS_REP="true", KRB_ERROR="false")
    return {
        "request_type": failed.fill_null(message).str.extract(r"^KRB_(AS|TGS)_"),
        "success": answered.set(error.is_not_null(), "false"),
    }


def _ntlm(cells: Cells) -> Cells:
    status = cells[_NTLM[0]]
    refused = status.str.contains("LOGON|ACCOUNT|PASSWORD|NO_SUCH_USER").fill_null(False)
    return {"success": _outcome(status, STATUS_SUCCESS="true").set(refused, "false")}


def _vnc(cells: Cells) -> Cells:
    return {"auth": _outcome(cells[_VNC[0]], OK="true", FAIL="false", TOOMANY="false")}


OUTCOMES: dict[str, tuple[tuple[str, ...], Callable[[Cells], Cells]]] = {
    "krb5": (_KERBEROS, _kerberos),
    "ntlm": (_NTLM, _ntlm),
    "rfb": (_VNC, _vnc),
}
"""For an event type, the keys to read, and what makes further columns of them."""
