"""Administrative shares, and what is put on shares, taken from them or done to their files."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

import streamdet
from streamdet_plugins.behaviours.movement.base import ADMINISTRATION, DAY_S, ENOUGH, Movement, Spree, Sweep

_ADMINISTRATIVE = r"(?i)\\(?:admin|[a-z])\$$"
# Not .com, in which the names of SYSVOL's folders end.
_PROGRAM = r"(?i)\.(?:exe|dll|sys|scr|cpl|msi|bat|cmd|ps1|vbs|hta)$"
_PASSWORD_STORE = r"(?i)(?:^|\\)(?:ntds\.dit|lsass[^\\]*\.dmp|config\\(?:regback\\)?(?:sam|security))$"
_DOCUMENTS = "docx?|xlsx?|pptx?|od[tsp]|pdf|rtf|txt|csv|jpe?g|png|dwg|psd|zip|sql|mdb|accdb"
# A name that begins with a dot or a tilde is some program's scratch file, and a colon names a stream.
_DOCUMENT = rf"(?i)(?:^|\\)[^.~\\][^\\]*\.(?:{_DOCUMENTS})"
# What saving, downloading, packing, signing and cataloguing put after a document's name.
_USUAL_ENDING = (
    rf"(?i)(?:\.(?:{_DOCUMENTS}|te?mp|bak|old|orig|lnk|url|lock|\w*part|partial|\w*download|gz|bz2|xz|zst|7z"
    r"|gpg|pgp|asc|sig|p7[ms]|md5|sha\d*|xmp|xml|json|html?|log|meta|webp|\d{1,3})|[~#])$"
)
_EARLY_PRIOR = 3e-3  # on a log's first day, a management server's round looks the same


def _succeeded(records: streamdet.Records) -> np.ndarray:
    """Zeek gives no status."""
    return records.text("answer").is_in(("", "STATUS_SUCCESS")).to_numpy()


def _named(records: streamdet.Records, pattern: str) -> np.ndarray:
    """Where the file's path matches. Sentences get its last part."""
    if (found := records.matches("file", pattern)).any():
        records.note(file_name=records.text("file").str.extract(r"([^\\]*)$"))
    return found


def _written(records: streamdet.Records) -> np.ndarray:
    # By default Zeek logs no writes. But a file that is empty when it is opened has just been created.
    created = (records.text("action") == "SMB::FILE_OPEN").to_numpy() & (records.number("size", -1) == 0)
    created |= records.matches("disposition", "CREATE|OVERWRITE|SUPERSEDE")
    return np.asarray((created | records.matches("action", "WRITE|RENAME|SET_INFO")) & _succeeded(records))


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

    name, kinds, prior, technique, stage = "admin_share_sweep", ("smb",), ENOUGH, "T1021.002", "movement"
    reported_as = theme = "enumeration"
    says = "{who} tried the administrative shares of {value} hosts {when}"

    def shows(self, records: streamdet.Records) -> np.ndarray:
        records.note(is_first_day=records.clock < DAY_S)
        return records.matches("share", _ADMINISTRATIVE)

    def prior_of(self, record: Mapping[str, Any]) -> float:
        return _EARLY_PRIOR if record["is_first_day"] else self.prior


class _OnFile(Movement):
    kinds = ("smb",)
    fields: ClassVar = {"size": ("size",)}


class ProgramOnShare(_OnFile):
    """A program or script written to a share. With an administrative share, that is enough to alert."""

    name, prior, technique = "program_on_share", 0.01, "T1570"
    says = "{who} wrote the program {file_name} to a share on {peer}"

    def shows(self, records: streamdet.Records) -> np.ndarray:
        return np.asarray(_written(records) & _named(records, _PROGRAM))


class PasswordStore(_OnFile):
    """The directory's database, a hive of password hashes or a dump of the login process, on a share."""

    name, prior, technique, stage = "password_store", ENOUGH, "T1003", "theft"
    says = "{who} opened {file_name}, which holds password hashes, on a share on {peer}"

    def shows(self, records: streamdet.Records) -> np.ndarray:
        return np.asarray(_named(records, _PASSWORD_STORE) & _succeeded(records))


class EncryptedFiles(_OnFile, Spree):
    """Many documents on a share written or renamed with an odd ending after their own, as ransomware does."""

    name, prior, technique, stage = "encrypted_files", ENOUGH, "T1486", "impact"
    reported_as, tolerated = "ransomware", 20
    says = "{who} gave {value} documents on shares an unusual ending {when}, such as {file_name} on {peer}"

    def thing(self, records: streamdet.Records) -> np.ndarray:
        return records.key("dst", "file")

    def shows(self, records: streamdet.Records) -> np.ndarray:
        if not (odd := _named(records, rf"{_DOCUMENT}\.[^\\:]+$")).any():
            return odd
        return np.asarray(odd & _written(records) & ~records.matches("file", _USUAL_ENDING))
