"""Contact with what the user has listed."""

from streamdet_plugins.behaviours.watchlist.signs import ListedLogin, ListedPeer, ListedVisitor

SIGNS = (ListedPeer, ListedVisitor, ListedLogin)
