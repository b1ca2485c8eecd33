"""Signs that one host is looking round the network, or taking over another."""

from streamdet_plugins.behaviours.movement import directory, execution, listing, sessions, shares, tickets

SIGNS = (
    *(execution.RemoteService, execution.RemoteTask, execution.RemoteMethod, execution.RemoteObject),
    *(execution.PrinterDriver, execution.RegistryChange, execution.RegistryDump),
    *(shares.AdminShare, shares.AdminShareSweep, shares.ProgramOnShare),
    *(shares.PasswordStore, shares.EncryptedFiles),
    *(directory.Replication, directory.ChannelGuessing, directory.ForcedLogin, directory.StoredSecret),
    *(tickets.WeakTicket, tickets.WeakTickets, tickets.ManyTickets),
    *(tickets.AccountProbing, tickets.UnchallengedLogins),
    *(listing.AccountListing, listing.ListingSweep, listing.WeakAccountSearch),
    *(sessions.FirstRdp, sessions.FirstWinRm, sessions.FirstSsh, sessions.FirstVnc, sessions.DesktopAttempts),
)
