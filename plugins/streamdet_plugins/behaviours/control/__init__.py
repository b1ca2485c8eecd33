"""Signs of command and control. None is enough alone: vendors' polls show each of them."""

from streamdet_plugins.behaviours.control import call_backs, calls, dns, moving, peers, ports, requests

SIGNS = (
    *(calls.SteadyCalls, calls.PersistentCalls, calls.SameSize, calls.DeadServer),
    *(calls.LongConnection, calls.Heartbeat),
    *(peers.BareAddress, peers.NoServerName, peers.Unresolved, peers.RarePeer),
    *(peers.SelfSignedServer, peers.MisnamedCertificate),
    *(ports.UncommonPort, ports.WrongProtocol, ports.UnknownProtocol, ports.PingTunnel),
    *(call_backs.CallBack, moving.MovingServer),
    *(requests.BlindPosts, requests.PosingAsBrowser, requests.OnePathManySites),
    *(dns.OneOffNames, dns.TextPolling, dns.MostlyMissing),
)
