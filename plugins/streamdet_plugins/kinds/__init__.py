"""Built-in kinds of record."""

import streamdet
from streamdet_plugins.kinds.events import Access, Dns, Http, Lease, Other, Syslog, Tls
from streamdet_plugins.kinds.files import Certificate, File
from streamdet_plugins.kinds.flow import Firewall, Flow
from streamdet_plugins.kinds.login import Ftp, Login
from streamdet_plugins.kinds.remote import Kerberos, Ldap, Ntlm, Rdp, Rpc, Smb, Ssh, Vnc
from streamdet_plugins.kinds.verdicts import IdsAlert, Notice


@streamdet.hookimpl
def streamdet_kinds() -> list[type[streamdet.Kind]]:
    return [
        *(Flow, Firewall, Dns, Http, Tls, Access, Syslog, Login, Other),
        *(File, Certificate, Lease),
        *(Smb, Rpc, Kerberos, Ntlm, Ldap, Ssh, Rdp, Vnc, Ftp),
        *(IdsAlert, Notice),
    ]
