"""The names that hosts ask for and call themselves by, whether in DNS, in HTTP or in a TLS hello."""

from streamdet_plugins.behaviours.names.agents import AgentNovelty
from streamdet_plugins.behaviours.names.domains import DomainNovelty, GeneratedDomains, NewDomains

BEHAVIOURS = (GeneratedDomains, DomainNovelty, NewDomains, AgentNovelty)
