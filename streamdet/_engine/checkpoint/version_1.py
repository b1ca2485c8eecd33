"""Brings the blobs of state version 1 up to version 2. It is frozen, and so spells out the old names.

Version 1 named each blob after the attribute that held it, gave every kind of record its own time, and
kept logins among the `syslog` records.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

from streamdet._engine.checkpoint.arrays import unpacked

_FEATURE_BLOB = re.compile(r"(.*)/features/([\w/]+)(@\d+)?", re.DOTALL)
_CLOCK = ("now", "latest", "ahead", "behind", "leap_to", "left_offset")

_EVERY_KIND = {
    "direction/prefix_flows": "sides/prefix_flows",
    "clients/direction/prefix_flows": "sides/prefix_flows",
    "records/table": "kind/recent/sums",
    "values": "table/values",
    "entities": "table/entities",
    **{
        f"tables/{name}": f"trackers/flow_counts/{name}"
        for name in ("sources", "services", "pairs", "channels", "ports", "hosts")
    },
    **{
        f"{owner}names/{old}": new
        for owner in ("", "clients/")
        for old, new in {
            "known/table": "trackers/domains/known/keys",
            "generated/table": "behaviours/generated_domains/odd/sums",
            "new/table": "behaviours/new_domains/new/sums",
            "novelty/table": "behaviours/domain_novelty/domains/keys",
            "novelty/totals": "behaviours/domain_novelty/domains/totals",
        }.items()
    },
    "clients/agents/table": "behaviours/agent_novelty/agents/keys",
    "clients/agents/totals": "behaviours/agent_novelty/agents/totals",
}
_WEB = {
    "missed/table": "trackers/visits/missed/keys",
    "fetched/table": "trackers/visits/fetched/keys",
    "failed/table": "trackers/visits/failed/keys",
    "failed_clients/table": "trackers/visits/failed_clients/sums",
    "missing/table": "behaviours/missing_paths/misses/sums",
    "logins/table": "behaviours/login_requests/attempts/sums",
    "pages/table": "behaviours/pages/pages/sums",
    "errors/table": "behaviours/errors/errors/sums",
    "downloaded/table": "behaviours/downloaded/received/sums",
    "uploaded/table": "behaviours/upload_to_site/sent/sums",
}
_BY_KIND = {
    "access": _WEB,
    "http": _WEB,
    "tls": {"failures/table": "behaviours/failed_handshakes/failures/sums"},
    "dns": {
        "asked/table": "trackers/lookups/asked/keys",
        "name_bytes/table": "behaviours/data_in_names/name_bytes/sums",
        "data_queries/table": "behaviours/data_queries/queries/sums",
        "missed/table": "behaviours/missing_domains/missed/keys",
        "missing/table": "behaviours/missing_domains/misses/sums",
        "reverse/table": "behaviours/reverse_lookups/lookups/sums",
    },
    "syslog": {
        **{
            f"{old}/{number}/table": f"{new}/{sort}/sums"
            for old, new in (
                ("failures", "trackers/login_tries/failures"),
                ("unredeemed", "behaviours/failures_before_success/failures"),
            )
            for number, sort in enumerate(("bad_password", "refused_user", "pam_failure"))
        },
        "tried/table": "trackers/login_tries/tried/keys",
        "trusted/table": "behaviours/failures_before_success/trusted/keys",
        "users/table": "behaviours/users_tried/users/sums",
        "sources/table": "behaviours/sources_failing_as_user/sources/sums",
        "templates": "trackers/message_templates/templates",
        "templates/by_shape": "trackers/message_templates/templates/by_shape",
        "novelty/table": "behaviours/message_novelty/templates/keys",
        "novelty/totals": "behaviours/message_novelty/templates/totals",
        "similar/table": "behaviours/similar_messages/messages/sums",
    },
}
_OF_MESSAGES = re.compile(
    r"syslog/(?:trackers/message_templates|behaviours/(?:message_novelty|similar_messages))/"
)
_OF_LOGINS = ("password_guessing", "login_after_failures")


def upgraded(old: Mapping[str, bytes]) -> dict[str, bytes]:
    blobs = {_renamed(name): blob for name, blob in old.items()}
    clocks = []
    for kind in [name.removesuffix("/lane") for name in blobs if name.endswith("/lane")]:
        features = json.loads(blobs[f"{kind}/lane"])["features"]
        if clock := blobs.pop(f"{kind}/features/clock/state", None):
            clocks.append(dict(zip(_CLOCK, unpacked(clock).tolist(), strict=True)))
            blobs[f"{kind}/clock"] = _json(clocks[-1])
        if f"{kind}/features/seen" in blobs:
            blobs[f"{kind}/table"] = _json(_table(blobs, kind, features))
        if seam := blobs.get(f"{kind}/seam"):
            blobs[f"{kind}/seam"] = _json(_seam(json.loads(seam), features))
    if "alarm" in blobs and clocks:
        # Incidents and the budget went by the clock that was furthest on.
        latest = max(clocks, key=lambda clock: clock["now"])
        blobs["alarm"] = _json(json.loads(blobs["alarm"]) | {"clock": latest})
    return blobs | _logins(blobs)


def _logins(blobs: Mapping[str, bytes]) -> dict[str, bytes]:
    """`login` goes on from a copy of `syslog`, which keeps its own for formats that give it logins."""
    own = {
        name.replace("syslog", "login", 1): blob
        for name, blob in blobs.items()
        if name.startswith("syslog/") and not _OF_MESSAGES.match(name)
    }
    if figures := own.get("login/evidence/figures"):
        own["login/evidence/figures"] = _json([(_as_login(key), one) for key, one in json.loads(figures)])
    if "alarm" in blobs:
        alarm = json.loads(blobs["alarm"])
        for incident, keys in alarm["incidents"]["open"]:
            if incident["by_kind"].get("syslog", {}).get("behaviour") in _OF_LOGINS:
                incident["by_kind"]["login"] = incident["by_kind"].pop("syslog")
                for part in ("counts", "figures"):
                    incident[part] = [(_as_login(key), one) for key, one in incident.get(part, ())]
                keys[:] = [(index, _as_login(key)) for index, key in keys]
        own["alarm"] = _json(alarm)
    return own


def _as_login(key: list[Any]) -> list[Any]:
    """The keys of episodes and figures begin with their kind."""
    return ["login", *key[1:]] if key[0] == "syslog" else key


def _renamed(name: str) -> str:
    if not (found := _FEATURE_BLOB.fullmatch(name)):
        return name
    kind, part, number = found.groups("")
    new = _BY_KIND.get(kind, {}).get(part) or _EVERY_KIND.get(part)
    return f"{kind}/{new}{number}" if new else name


def _table(blobs: dict[str, bytes], kind: str, features: list[str]) -> dict[str, Any]:
    """Amounts came first among its features, and then the categories."""
    seen, means = (unpacked(blobs.pop(f"{kind}/features/{name}")).tolist() for name in ("seen", "means"))
    categories = [name.removesuffix("_rarity") for name in features[len(means) :] if name.endswith("_rarity")]
    return {
        "seen": seen[0],
        "means": dict(zip(features, means, strict=False)),
        "categories": {name: number for number, name in enumerate(categories)},
    }


def _seam(seam: dict[str, Any], features: list[str]) -> dict[str, Any]:
    """A Spark shard's. Its terms were the text of a Python tuple."""
    spans = re.findall(r"Span\(amount=([\d.e+]+), unit='(\w+)'\)", seam["terms"].rpartition("]")[2])
    terms = [features, *([float(amount), unit] for amount, unit in spans), None][:3]
    return seam | {
        "terms": terms,
        "schedule": {name.lstrip("_"): one for name, one in seam["schedule"].items()},
    }


def _json(value: object) -> bytes:
    return json.dumps(value).encode()
