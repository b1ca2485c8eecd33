"""Signs that somebody got in, and of what they did next, from whichever log reports logins."""

from streamdet_plugins.behaviours.login import accounts, domain, encrypted, guessing, sharing, system

SIGNS = (
    *(
        guessing.LoginAfterGuessing,
        guessing.LoginToGuessedAccount,
        guessing.GuessingInside,
        guessing.Spraying,
    ),
    *(encrypted.SessionAfterTries, encrypted.ShortTries),
    *(sharing.LoginsFromManyNetworks, sharing.ChangingClientSoftware),
    *(accounts.NewAccount, accounts.NewAdministrator, accounts.CredentialFiles),
    *(system.NewService, system.NewTask, system.ClearedLog),
    *(domain.ServiceTickets, domain.BorrowedAccounts, domain.LoginsToManyHosts),
)
