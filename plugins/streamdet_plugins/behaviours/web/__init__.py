"""Behaviours of web requests, in a server's own log or on the wire."""

from streamdet_plugins.behaviours.web import break_ins, injection, shells
from streamdet_plugins.behaviours.web.errors import ClientsWithErrors, Errors
from streamdet_plugins.behaviours.web.probing import LoginRequests, MissingPaths
from streamdet_plugins.behaviours.web.volume import Downloaded, Pages, Requests, UploadToSite

REQUESTS = (MissingPaths, LoginRequests, Pages, Errors, ClientsWithErrors, Requests, Downloaded)
UPLOADS = (UploadToSite,)
SIGNS = (
    *(break_ins.ProbeAnswered, break_ins.WebLoginAfterGuessing, break_ins.WebGuessing),
    *(injection.InjectionAnswered, injection.InjectionAttempts),
    *(shells.CommandsToScript, shells.PostsToLoneScript, shells.UploadedScript, shells.ScriptInUpload),
)
