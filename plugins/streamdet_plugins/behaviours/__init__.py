"""Built-in behaviours. Their order is that of the features."""

import streamdet
from streamdet_plugins.behaviours import (
    control,
    dns,
    flow,
    login,
    movement,
    names,
    offences,
    sensor,
    syslog,
    tls,
    transfer,
    watchlist,
    web,
)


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
        *login.SIGNS,
        *web.SIGNS,
        *control.SIGNS,
        *transfer.SIGNS,
        *movement.SIGNS,
        *sensor.SIGNS,
        flow.EarlyScan,
        *watchlist.SIGNS,
        *offences.OFFENCES,
    ]
