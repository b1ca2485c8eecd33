"""Signs of command and control. None is enough alone: vendors' polls show each of them."""

from streamdet_plugins.behaviours.control import calls, dns, peers, ports, requests

SIGNS = (
    *(calls.SteadyCalls, calls.PersistentCalls, calls.SameSize, calls.DeadServer),
    *(calls.LongConnection, calls.Heartbeat),
    *(peers.BareAddress, peers.NoServerName, peers.Unresolved, peers.RarePeer),
    *(peers.SelfSignedServer, peers.MisnamedCertificate),
    *(ports.UncommonPort, ports.WrongProtocol, ports.UnknownProtocol, ports.PingTunnel),
    *(requests.BlindPosts, requests.OnePathManySites),
    *(dns.OneOffNames, dns.TextPolling, dns.MostlyMissing),
)
