"""Built-in behaviours. Their order is that of the features."""

import streamdet
from streamdet_plugins.behaviours import control, dns, flow, names, syslog, tls, transfer, web


@streamdet.hookimpl
def streamdet_behaviours() -> list[type[streamdet.Behaviour]]:
    return [
        *flow.BEHAVIOURS,
        *dns.ABUSE,
        *web.REQUESTS,
        *names.BEHAVIOURS,
        *web.UPLOADS,
        *dns.VOLUME,
        *tls.BEHAVIOURS,
        *syslog.BEHAVIOURS,
        *control.SIGNS,
        *transfer.SIGNS,
        flow.EarlyScan,
    ]
