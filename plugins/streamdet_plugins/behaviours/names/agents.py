"""Rare client software."""

import numpy as np

import streamdet


class AgentNovelty(streamdet.Behaviour):
    """A User-Agent or TLS fingerprint that no other inside host has used."""

    name, kinds = "agent_novelty", ("http", "tls")
    reported_as, theme, tolerated, scope = "rare_agent", "new", 100, ("agent",)
    says = (
        '{who} called {site} as "{agent}", a client that no other host has used '
        "(only about 1 record in {value} brings a new one)"
    )
    usually, alerts_alone = "", False
    agents = streamdet.Novelty("7d")

    def measure(self, records: streamdet.Records) -> np.ndarray:
        agents = records.text("agent")
        if records.kind == "http":  # an upgrade does not make a new client
            agents = agents.str.replace_all(r"[0-9][0-9._]*", "")
        return self.agents.of(records, records.key(agents), records.from_inside & (agents != "").to_numpy())
