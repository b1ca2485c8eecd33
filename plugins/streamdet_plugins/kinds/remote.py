"""The protocols by which one host uses, and administers, another. Zeek's columns come first, then EVE's."""

from typing import ClassVar

import streamdet


class Smb(streamdet.Kind):
    """A share that was mapped, or something done to a file on one."""

    name, logs = "smb", ("smb_mapping", "smb_files", "smb")
    fields: ClassVar = {
        "share": ("path", "smb.share"),
        "file": ("name", "smb.filename", "smb.rename.to"),
        "action": ("action", "smb.command"),
        "disposition": ("smb.disposition",),
        "answer": ("smb.status",),
    }


class Rpc(streamdet.Kind):
    """A remote procedure call of Windows. Zeek names it, and Suricata gives its interface and number."""

    name, logs = "rpc", ("dce_rpc", "dcerpc")
    fields: ClassVar = {
        "endpoint": ("endpoint",),
        "operation": ("operation",),
        "interface": ("dcerpc.interfaces.uuid", "smb.dcerpc.interfaces.uuid"),
        "opnum": ("dcerpc.req.opnum", "smb.dcerpc.opnum"),
    }


class Kerberos(streamdet.Kind):
    """A request for a ticket: `AS` to log in, or `TGS` for a service."""

    name, logs = "kerberos", ("kerberos", "krb5")
    fields: ClassVar = {
        "request": ("request_type",),
        "user": ("client", "krb5.cname"),
        "service": ("service", "krb5.sname"),
        "succeeded": ("success",),
        "error": ("error_msg", "krb5.error_code"),
        "cipher": ("cipher", "krb5.ticket_encryption", "krb5.encryption"),
    }


class Ntlm(streamdet.Kind):
    """A login by NTLM. Suricata shows those that open an SMB session."""

    name, logs = "ntlm", ("ntlm",)
    fields: ClassVar = {
        "user": ("username", "smb.ntlmssp.user"),
        "domain": ("domainname", "smb.ntlmssp.domain"),
        "workstation": ("hostname", "smb.ntlmssp.host"),
        "succeeded": ("success",),
    }


class Ldap(streamdet.Kind):
    """A search of the directory. Zeek shows its filter unless the connection is encrypted."""

    name, logs = "ldap", ("ldap_search",)
    fields: ClassVar = {"filter": ("filter",)}


class Ssh(streamdet.Kind):
    """An SSH connection. Zeek infers from the sizes of packets how its login went; Suricata does not."""

    name, logs = "ssh", ("ssh",)
    fields: ClassVar = {
        "succeeded": ("auth_success", "status"),
        "attempts": ("auth_attempts",),
        "agent": ("client", "ssh.client.software_version"),
    }


class Rdp(streamdet.Kind):
    """The opening of a Remote Desktop connection. The login itself is encrypted."""

    name, logs = "rdp", ("rdp",)
    fields: ClassVar = {"user": ("cookie", "rdp.cookie"), "result": ("result",)}


class Vnc(streamdet.Kind):
    """A VNC connection."""

    name, logs = "vnc", ("rfb",)
    fields: ClassVar = {"succeeded": ("auth",)}
