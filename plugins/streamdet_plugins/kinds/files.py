"""What sensors find inside connections: files and certificates."""

import numpy as np

import streamdet
from streamdet_plugins.kinds.logged import Logged
from streamdet_plugins.kinds.order import CERTIFICATES, FILES


class File(streamdet.Kind):
    """A file that went by, in any protocol."""

    name, logs, order = "file", ("files", "fileinfo"), FILES
    fields = {  # noqa: RUF012
        "content": ("mime_type", "fileinfo.magic"),
        "file": ("filename", "fileinfo.filename"),
        "carrier": ("source", "app_proto"),
        "name": "http.hostname",
        "from_source": "is_orig",
    }


class SelfSigned(streamdet.Tracker[np.ndarray]):
    """Where a handshake's certificate is its own issuer, whichever log says so."""

    name, across_kinds = "self_signed", True
    certificates = Logged(1 << 12)

    def measure(self, records: streamdet.Records) -> np.ndarray:
        subject = records.text("subject")
        is_own = ((subject != "") & (subject == records.text("issuer"))).to_numpy()
        key = records.key(records.text("certificate").str.replace(",.*", ""))
        if records.kind == "certificate":
            self.certificates.write((key[is_own],) * 2, records.position[is_own])
            return is_own
        has_id = (records.text("certificate") != "").to_numpy()
        said = records.matches("validation", "^self.signed certificate$")
        return np.asarray(is_own | said | (self.certificates.find((key, key), records.position, has_id) >= 0))


class Certificate(streamdet.Kind):
    """An X.509 certificate, which tells the handshakes that use it whether it is self-signed."""

    name, logs, order, trackers = "certificate", ("x509",), CERTIFICATES, (SelfSigned,)
    fields = {  # noqa: RUF012
        "certificate": ("fingerprint", "id"),
        "subject": "certificate.subject",
        "issuer": "certificate.issuer",
    }
