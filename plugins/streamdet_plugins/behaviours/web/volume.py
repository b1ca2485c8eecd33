"""Many requests, pages or bytes."""

import streamdet
from streamdet_plugins.behaviours.volume import Busy, Volume
from streamdet_plugins.behaviours.web.visits import Visits, WebBehaviour


class Pages(WebBehaviour):
    """Different pages that one client fetched from one site."""

    name, reported_as, tolerated = "pages", "scraping", 80
    says = "{who} may be scraping: it fetched {value} different pages {when}"
    pages = streamdet.Tally("10m")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        visit = records.tracked(Visits)
        # One page of somebody else's site brings a hundred more, which a sensor cannot tell from it.
        return self.pages.add(records, visit.key, visit.is_new_page).where(
            visit.is_served & ~visit.is_browsing
        )


class Requests(Busy, WebBehaviour):
    """Requests from one client."""

    name = "requests"
    says = "{who} made {value} requests {when}"


class Downloaded(Volume, WebBehaviour):
    """Bytes that one client received."""

    name, reported_as, unit, tolerated, resolution = "downloaded", "large_transfer", "bytes", 1e7, 1.0
    says = "{who} downloaded {value} {when}"
    received = streamdet.Tally("10m")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        return self.received.add(records, records.entities, records.number("bytes_in"))


class UploadToSite(streamdet.Behaviour):
    """Bytes that one client sent to one site."""

    name, kinds, reported_as, unit, tolerated = "upload_to_site", ("http",), "upload", "bytes", 2e7
    says = "{who} uploaded {value} to {site} {when}"
    stage, technique = "theft", "T1041"
    sent = streamdet.Tally("10m")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        return self.sent.add(records, records.tracked(Visits).key, records.number("bytes_out"))
