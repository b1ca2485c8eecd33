"""Built-in message parsers, in the order in which they are tried."""

import streamdet
from streamdet_plugins.messages.accounts import Accounts
from streamdet_plugins.messages.asides import Asides
from streamdet_plugins.messages.cisco_asa import CiscoAsa
from streamdet_plugins.messages.filterlog import Filterlog
from streamdet_plugins.messages.ftp_logins import FtpLogins
from streamdet_plugins.messages.key_values import KeyValues
from streamdet_plugins.messages.leases import Leases
from streamdet_plugins.messages.logins import Logins
from streamdet_plugins.messages.mail_logins import MailLogins
from streamdet_plugins.messages.mikrotik import Mikrotik
from streamdet_plugins.messages.packets import Packets
from streamdet_plugins.messages.palo_alto import PaloAlto
from streamdet_plugins.messages.proxies import Haproxy, LoadBalancer, ProxyManager, Squid
from streamdet_plugins.messages.resolvers import Bind, Dnsmasq, Unbound
from streamdet_plugins.messages.service_logins import CowrieLogins, EximLogins, VpnLogins
from streamdet_plugins.messages.web_requests import WebRequests


@streamdet.hookimpl
def streamdet_messages() -> list[type[streamdet.MessageParser]]:
    return [
        *(Dnsmasq, Unbound, Bind, Leases, EximLogins, VpnLogins, CowrieLogins),
        *(Filterlog, Packets, Asides, KeyValues, PaloAlto, Mikrotik),
        *(Haproxy, ProxyManager, LoadBalancer, Squid, CiscoAsa),
        *(WebRequests, MailLogins, FtpLogins, Accounts, Logins),
    ]
