"""Administrative shares, and programs that are put on shares."""

from typing import ClassVar

import numpy as np

import streamdet
from streamdet_plugins.behaviours.movement.base import ADMINISTRATION, Movement, Sweep

_ADMINISTRATIVE = r"(?i)\\(?:admin|[a-z])\$$"
_PROGRAM = r"(?i)\.(?:exe|dll|sys|scr|com|cpl|msi|bat|cmd|ps1|vbs|hta)$"


def _succeeded(records: streamdet.Records) -> np.ndarray:
    """Zeek gives no status."""
    return records.text("answer").is_in(("", "STATUS_SUCCESS")).to_numpy()


class AdminShare(Movement):
    """Use of `ADMIN$` or a whole drive such as `C$`, which only administrators may map."""

    name, kinds, prior, technique = "admin_share", ("smb",), 0.01, "T1021.002"
    reported_as, theme = "remote_administration", ADMINISTRATION
    says = "{who} opened the administrative share {share_name} on {peer}"

    def shows(self, records: streamdet.Records) -> np.ndarray:
        records.note(share_name=records.text("share").str.extract(r"([^\\]*)$"))
        return np.asarray(records.matches("share", _ADMINISTRATIVE) & _succeeded(records))


class AdminShareSweep(Sweep):
    """Hosts on which one host tried an administrative share, as if to learn where its password works."""

    name, kinds, prior, technique = "admin_share_sweep", ("smb",), 1e-4, "T1135"
    reported_as = theme = "enumeration"
    says = "{who} tried the administrative shares of {value} hosts {when}"

    def shows(self, records: streamdet.Records) -> np.ndarray:
        return records.matches("share", _ADMINISTRATIVE)


class ProgramOnShare(Movement):
    """A program or script written to a share. With an administrative share, that is enough to alert."""

    name, kinds, prior, technique = "program_on_share", ("smb",), 0.01, "T1570"
    fields: ClassVar = {"size": ("size",)}
    says = "{who} wrote the program {file_name} to a share on {peer}"

    def shows(self, records: streamdet.Records) -> np.ndarray:
        # By default Zeek logs no writes. But a program that is empty when it is opened has just been created.
        created = (records.text("action") == "SMB::FILE_OPEN").to_numpy() & (records.number("size", -1) == 0)
        created |= records.matches("disposition", "CREATE|OVERWRITE|SUPERSEDE")
        written = created | records.matches("action", "WRITE|RENAME|SET_INFO")
        records.note(file_name=records.text("file").str.extract(r"([^\\]*)$"))
        return np.asarray(written & records.matches("file", _PROGRAM) & _succeeded(records))
