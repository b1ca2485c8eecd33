"""The sensor's own verdicts, as signs."""

from streamdet_plugins.behaviours.sensor import suricata, zeek

SIGNS = (suricata.RuleOfCompromise, suricata.Rule, suricata.RuleOnVisitor, zeek.Notice)
