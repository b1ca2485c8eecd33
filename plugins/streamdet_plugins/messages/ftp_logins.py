"""What vsftpd, ProFTPD and Pure-FTPd say about logins."""

from __future__ import annotations

from typing import ClassVar

from streamdet_plugins.messages.logins import LoginParser

# The client chooses the user name, so each pattern is tied to the end of the line where the address is.
_VSFTPD = r'\[(?P<user>[^\[]*)\] {} LOGIN: Client "(?P<src>[^ "]+)"$'
_PROFTPD = r"^[^(]*\([^ \[]*\[(?P<src>[^ \]]+)\]\)[ :-]+USER (?P<user>.*?)"
_PURE = r"^\([^ @]*@(?P<src>[^ )]+)\) "
_SUCCESS, _FAILURE = ({"login": login, "credential": "saved"} for login in ("success", "bad_password"))


class FtpLogins(LoginParser):
    """Logins to an FTP server, by name. Anonymous ones are left alone."""

    name, program = "ftp_logins", ("vsftpd", "proftpd", "pure-ftpd")
    pattern: ClassVar = {
        # vsftpd quotes commands and anonymous passwords after the address.
        r': Client "[^"]*", .* LOGIN: Client "': {"login": "aside"},
        _VSFTPD.format("FAIL"): _FAILURE,
        _VSFTPD.format("OK"): _SUCCESS,
        rf"{_PROFTPD}(?: \(Login failed\)|: no such user found)": _FAILURE,
        rf"{_PROFTPD}: Login successful\.? ?$": _SUCCESS,
        rf"{_PURE}\[WARNING\] Authentication failed for user \[(?P<user>.*)\]$": _FAILURE,
        rf"{_PURE}\[INFO\] (?P<user>[^ ]+) is now logged in$": _SUCCESS,
    }
