"""Signs that one host is looking round the network, or taking over another."""

from streamdet_plugins.behaviours.movement import directory, execution, listing, sessions, shares, tickets

SIGNS = (
    *(execution.RemoteService, execution.RemoteTask, execution.RemoteMethod, execution.RemoteObject),
    *(execution.RegistryChange, execution.RegistryDump),
    *(shares.AdminShare, shares.AdminShareSweep, shares.ProgramOnShare),
    *(directory.Replication, directory.ChannelGuessing, tickets.WeakTickets, tickets.ManyTickets),
    *(listing.AccountListing, listing.ListingSweep),
    *(sessions.FirstRdp, sessions.FirstWinRm, sessions.FirstSsh, sessions.FirstVnc),
)
