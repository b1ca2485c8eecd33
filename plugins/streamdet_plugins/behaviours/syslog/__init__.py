"""Behaviours of system logs: logins by their source, and all other messages by their template."""

from streamdet_plugins.behaviours.syslog import logins, messages

BEHAVIOURS = (
    *(logins.FailedLogins, logins.UsersTried, logins.SourcesFailingAsUser, logins.FailuresBeforeSuccess),
    *(messages.MessageNovelty, messages.SimilarMessages),
)
