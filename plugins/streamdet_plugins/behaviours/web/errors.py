"""Bursts of errors, for one client or for all."""

import streamdet
from streamdet_plugins.behaviours.web.visits import FEW_CLIENTS, Visits, WebBehaviour


class Errors(WebBehaviour):
    """Errors that one client got."""

    name, reported_as, theme, tolerated = "errors", "error_burst", "errors", 25
    says = "{who} got {value} errors {when}, such as {status} for {path}"
    errors = streamdet.Tally("10m")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        visit = records.tracked(Visits)
        return self.errors.add(records, visit.key, visit.is_error).where(visit.is_error)


class ClientsWithErrors(WebBehaviour):
    """Clients that got server errors from one site."""

    name, reported_as, theme, tolerated = "clients_with_errors", "error_burst", "errors", FEW_CLIENTS
    says = "{value} clients got server errors {when}, such as {status} to {who} for {path}"

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        visit = records.tracked(Visits)
        # An outage is one incident, however many clients meet it.
        records.file_under(visit.site, visit.is_outage, visit.failed_clients.value)
        return visit.failed_clients.where(visit.is_outage)
