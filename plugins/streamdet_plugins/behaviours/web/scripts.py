"""Who uses each of a site's scripts, and how it came to be there."""

from dataclasses import dataclass

import numpy as np

import streamdet
from streamdet_plugins.behaviours.web.answers import Answers
from streamdet_plugins.behaviours.web.visits import Visits

SERVER_PAGE = "ph(?:p[0-9]?|tml?|ar|t)|jsp[xf]?|as[phm]x?|cshtml|cf[mc]|cgi"
# Folders that the server may write to, and that hold no code.
AMONG_DATA = r"(?i)^[^?]*/(?:uploads?|images?|img|media|files|attachments?|te?mp|cache|static)/"
# What follows a script's name in the path is only an argument to it.
_SCRIPT = rf"(?i)^(.*?\.(?:{SERVER_PAGE}|pl|py|rb|sh|lua))(?:[/;]|$)"
_UPLOAD = r"(?i)upload|deploy|install|import|attach"
_FILE_OF_REFERRER = r"^[a-z]+://[^/]*([^?#]*)"
_FEW_CLIENTS = 2.5  # an intruder may have a second address
# A tally of one fades to this in its memory.
_LATELY = 1 / np.e
# A program that uses a script all day has shown itself by then.
_SETTLED_S = 600.0


@dataclass(frozen=True)
class Script:
    target: np.ndarray
    """A key for the site and the script."""
    is_script: np.ndarray
    """It was served, and its name is that of a script."""
    is_lone: np.ndarray
    """It is new today, hardly anyone uses it, and no page leads to it."""
    is_late: np.ndarray
    """It first came up after the log's opening minutes."""
    follows_upload: np.ndarray
    """Its first user had just uploaded something else."""
    is_in_new_folder: np.ndarray
    is_sham_browser: np.ndarray
    """The client calls itself a browser, and has fetched no image, style or script."""


class Scripts(streamdet.Tracker[Script]):
    name = "scripts"
    served = streamdet.Seen("30d")
    users, folders = streamdet.Seen("7d"), streamdet.Seen("30d", 1 << 16)
    clients, links = streamdet.Tally("7d"), streamdet.Tally("30d")
    births, late_births = streamdet.Tally("1d"), streamdet.Tally("1d")
    uploads, uploaded_births = streamdet.Tally("1h", 1 << 14), streamdet.Tally("1d", 1 << 14)
    own_folders, planted_births = streamdet.Seen("30d", 1 << 16), streamdet.Tally("1d", 1 << 14)
    assets, referrers = streamdet.Tally("1d"), streamdet.Tally("1d", 1 << 12)

    def measure(self, records: streamdet.Records) -> Script:
        visit, answer = records.tracked(Visits), records.tracked(Answers)
        if visit.is_browsing.all():
            return Script(answer.target, *[~visit.is_browsing] * 6)
        script = answer.file.str.extract(_SCRIPT)
        is_script = script.is_not_null().to_numpy()
        target = np.where(is_script, records.key(visit.site, script), answer.target)
        served, is_visitor = answer.is_served & visit.is_page, ~visit.is_browsing
        born = (answer.is_first & served & ~is_script) | self.served.first(
            records, target, served & is_script
        )

        browses = self.assets.add(records, visit.key, is_visitor & ~visit.is_page).value > 0
        follows_upload = self._follows_upload(records, target, born)
        top, own = (answer.file.str.extract(folder) for folder in (r"^(/[^/]*/)", r"^(.*/)"))
        is_in_new_folder = self.folders.first(records, records.key(visit.site, top), answer.is_served)
        opens_folder = self.own_folders.first(records, records.key(visit.site, own), answer.is_served)
        is_planted = born & follows_upload & (opens_folder | records.matches("path", AMONG_DATA))
        is_planted = self.planted_births.add(records, target, is_planted).value > _LATELY

        referrer = records.text("referrer").str.extract(_FILE_OF_REFERRER)
        is_logged = (
            self.referrers.add(records, visit.site, is_visitor & referrer.is_not_null().to_numpy()).value > 0
        )
        # A shell's own form names it as the referrer. Where none is logged, a browser is taken to be led,
        # except to what it seems to have put there itself.
        led = np.where(
            is_logged, (referrer != answer.file).fill_null(False).to_numpy(), browses & ~is_planted
        )
        links = self.links.add(records, target, served & led).value
        is_new_user = self.users.first(records, records.key(target, "entity"), served)
        clients = self.clients.add(records, target, is_new_user).value
        is_young = self.births.add(records, target, born).value > _LATELY
        return Script(
            target,
            served & is_script,
            served & is_young & (links == 0) & (clients < _FEW_CLIENTS),
            self.late_births.add(records, target, born & (records.clock > _SETTLED_S)).value > _LATELY,
            follows_upload,
            is_in_new_folder,
            ~browses & records.text("agent").str.starts_with("Mozilla/5").to_numpy(),
        )

    def _follows_upload(self, records: streamdet.Records, target: np.ndarray, born: np.ndarray) -> np.ndarray:
        visit, method, status = records.tracked(Visits), records.text("method"), records.number("status")
        uploads = (method == "PUT").to_numpy() | (
            (method == "POST").to_numpy() & (records.matches("path", _UPLOAD) | _sends_file(records))
        )
        uploads &= ~visit.is_browsing & (status >= 200) & (status < 400)
        # A file that is PUT is itself the upload, but a form's handler is not.
        is_handler = uploads & (method == "POST").to_numpy()
        has_uploaded = self.uploads.add(records, visit.key, uploads).value - is_handler > _LATELY
        return self.uploaded_births.add(records, target, born & has_uploaded & ~is_handler).value > _LATELY


def _sends_file(records: streamdet.Records) -> np.ndarray:
    """Only a sensor sees a request's body."""
    return records.matches("sent_files", ".") if records.kind == "http" else np.zeros(len(records), bool)
