"""From signs to findings: each host has one case, in which signs from all logs add up."""
