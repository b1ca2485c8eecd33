"""Built-in message parsers, in the order in which they are tried."""

import streamdet
from streamdet_plugins.messages.accounts import Accounts
from streamdet_plugins.messages.ftp_logins import FtpLogins
from streamdet_plugins.messages.logins import Logins
from streamdet_plugins.messages.mail_logins import MailLogins
from streamdet_plugins.messages.packets import Packets
from streamdet_plugins.messages.web_requests import WebRequests


@streamdet.hookimpl
def streamdet_messages() -> list[type[streamdet.MessageParser]]:
    return [Packets, WebRequests, MailLogins, FtpLogins, Accounts, Logins]
