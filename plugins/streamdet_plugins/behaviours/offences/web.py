"""Probing a site, and guessing its passwords."""

from __future__ import annotations

import numpy as np

import streamdet
from streamdet.parsing import pl
from streamdet_plugins.behaviours.offences.actors import Actors
from streamdet_plugins.behaviours.offences.clients import FIELDS, FOR_EVERYONE, Clients
from streamdet_plugins.behaviours.offences.strikes import TOLERATED, Strikes, Trust
from streamdet_plugins.behaviours.web.answers import Answers
from streamdet_plugins.behaviours.web.break_ins import PRIVATE
from streamdet_plugins.behaviours.web.injection import Payloads
from streamdet_plugins.behaviours.web.payloads import attacks_in
from streamdet_plugins.behaviours.web.visits import LOGIN_PATH, Visits

_CRAWLER = r"(?i)bot\b|crawl|spider|slurp|archiver|feed|link ?check"
_SCRIPT = r"(?i)\.(?:php[0-9]?|aspx?|jsp|cgi)$|/cgi-bin/"
_MISSES_TO_A_FILE = 3
_A_TRACE = 0.01  # what is left of one file after some days
_BAD_REQUEST, _UNAUTHORISED = 400, 401
_MOVED = (301, 302, 307, 308)
_REFUSED, _REDIRECTED = (400, 401, 403, 422, 429), (302, 303)


class _WebOffence(streamdet.Offence):
    kinds, fields, tolerated = ("access", "http"), FIELDS, TOLERATED
    strikes, lapses = Strikes(), streamdet.Tally("1h")

    def offender(self, records: streamdet.Records) -> pl.Series:
        return records.tracked(Actors).where(records.tracked(Clients).is_itself)

    def beyond_use(self, records: streamdet.Records, lapses: np.ndarray) -> np.ndarray:
        """Whoever uses a site also meets a few errors for each file that it gets."""
        recent = self.lapses.add(records, records.tracked(Actors).key, lapses).value
        return np.asarray(lapses & (recent > _MISSES_TO_A_FILE * np.round(records.tracked(Clients).served)))


class Probes(_WebOffence):
    """Attacks, and requests for secrets and for paths that are missing, within an hour."""

    name, reported_as, confirms = "probes", "path_probing", ("injection", "web_shell")
    says = "{who} sent {value} probes or more within an hour"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        visit, client, file = records.tracked(Visits), records.tracked(Clients), records.tracked(Answers).file
        status, is_own = records.number("status"), ~file.str.contains(FOR_EVERYONE).to_numpy()
        # A file manager looks for its own hidden files in every folder that it opens.
        is_user = ~records.text("user").is_in(["", "-"]) | (records.text("method") == "PROPFIND")
        is_own = is_own & ~(is_user.to_numpy() & (client.served > 0))
        is_missing = visit.is_missing & is_own
        is_crawler = records.matches("agent", _CRAWLER)
        is_secret = file.str.contains(PRIVATE).to_numpy() & is_own & (is_missing | np.isin(status, _MOVED))
        # One that is sent again counts again only where it fails, or a page's own poll could pass for it.
        is_again = attacks_in(records.text("path")).is_not_null().to_numpy() & is_missing
        is_blatant = records.tracked(Payloads) | is_again | is_secret
        # Asking again for a missing page is no further probe, unless it is to log in, to post or to relay.
        is_script = file.str.contains(_SCRIPT).to_numpy()
        is_insistent = records.matches("method", "^CONNECT$") | (
            is_script & (records.matches("method", "^POST$") | records.matches("path", LOGIN_PATH))
        )
        is_garbled = (file == "").to_numpy() & (status == _BAD_REQUEST)
        is_miss = is_missing & (visit.is_new_miss | is_insistent | is_garbled) & ~is_crawler
        is_miss = self.beyond_use(records, is_miss & (~client.is_referred | is_script))
        is_probe = (is_blatant | is_miss) & (self.offender(records) != "").to_numpy()
        return self.strikes.add(records, records.tracked(Actors).key, is_probe)

    def offender(self, records: streamdet.Records) -> pl.Series:
        """A crawler follows whatever link somebody has planted, and a browser loads any page's images."""
        client = records.tracked(Clients)
        is_led = (client.is_referred | records.matches("agent", _CRAWLER)) & (client.served > 0)
        return records.tracked(Actors).where(client.is_itself & ~is_led)


class WebLoginFailures(_WebOffence):
    """Refused logins to a site within an hour, less those that the client went on to get right."""

    name, reported_as = "web_login_failures", "password_guessing"
    says = "{who} failed to log in to a site {value} times or more within an hour"
    trust = Trust()

    def measure(self, records: streamdet.Records) -> np.ndarray:
        visit, client, status = records.tracked(Visits), records.tracked(Clients), records.number("status")
        actor, form = records.tracked(Actors).key, visit.is_login_form
        is_named = (records.text("user") != "").to_numpy()
        is_stranger = client.served < _A_TRACE
        door = records.key(records.tracked(Answers).target, "method")
        account = records.key(actor, np.where(is_named, records.key("user"), door))
        succeeded = np.where(form, np.isin(status, _REDIRECTED), is_named & (status >= 200) & (status < 400))
        # A form is shown again with 200, but an API accepts with it, and its client then goes on to use it.
        is_lapse = form & (np.isin(status, _REFUSED) | ((status == 200) & is_stranger))
        # With no name, a 401 may be a challenge, or a token that has expired.
        is_refused = (status == _UNAUTHORISED) & ~form
        is_bare = is_refused & ~client.is_referred & is_stranger & ~records.matches("agent", _CRAWLER)
        failed = self.beyond_use(records, is_lapse) | (is_refused & is_named) | is_bare
        failed &= client.is_itself & ~self.trust.excuses(records, account, succeeded, failed)
        is_met = succeeded | (~form & records.tracked(Answers).is_served)
        return self.strikes.add(records, actor, failed.astype(int) - is_met, account)
