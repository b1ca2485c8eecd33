"""What gets an outsider on a blocklist. In doubt, a record counts against nobody."""

from streamdet_plugins.behaviours.offences import connections, logins, web

OFFENCES = (logins.LoginFailures, web.Probes, web.WebLoginFailures, connections.HostileConnections)
