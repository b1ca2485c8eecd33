"""What the detectors, fitted on the profiles of the site's channels, make of a case near the bar."""

from random import Random

import streamdet
from streamdet._engine.models.verdicts import Verdict
from support.engine import DEFAULTS, new_engine, replay
from support.made_up_signs import DAY, HOST, PEER, log, sign

SIGNS = [sign(name, prior) for name, prior in {"a": 0.3, "b": 0.3, "c": 0.05, "d": 0.3}.items()]
SIGNS.append(sign("e", 0.005, learns=False))


def history(mixtures, channels=600):
    """Two days in which 200 hosts show these mixtures of signs, each with a peer or two."""
    rng = Random(0)
    return [
        (n * 2 * DAY / channels, name, f"10.0.1.{n % 200}", f"198.18.{n // 250}.{n % 250}")
        for n in range(channels)
        for name in rng.choice(mixtures)
    ]


def weigh(mixtures, shown, detectors=DEFAULTS, verdicts=(), restart=False):
    engine = new_engine(detectors, behaviours=SIGNS, leaders=40)
    replay(log(*history(mixtures), (2 * DAY + 9, "a", "10.0.1.1")), engine, quiet=True)
    if restart:
        saved, engine = engine.checkpoint().put, new_engine(detectors, behaviours=SIGNS, leaders=40)
        engine.restore(saved)
    engine.set_verdicts(verdicts)
    replay(log(*((2 * DAY + 60, name) for name in shown)), engine)
    return next(alert for alert in engine.top(40) if alert.entity == HOST)


def test_a_mixture_that_is_new_to_the_site_weighs_more_also_after_a_restart():
    mixtures = ["a", "a", "a", "a", "b"]
    plain, ranked = (weigh(mixtures, "be", detectors) for detectors in (["scan"], DEFAULTS))
    assert plain.detectors.keys() == {"signs"}
    assert ranked.detectors.keys() == {"signs", "ocsvm", "hst", "tail"}
    assert plain.surprise < ranked.surprise <= plain.surprise + 1
    assert weigh(mixtures, "be", restart=True) == ranked


def test_a_mixture_that_many_hosts_show_weighs_less():
    mixtures = ["a"] * 19 + ["bcd"]
    plain, ranked = (weigh(mixtures, "bcd", detectors) for detectors in (["scan"], DEFAULTS))
    assert plain.surprise - 1 <= ranked.surprise < plain.surprise


def test_the_forest_learns_from_a_bad_verdict_on_another_host_and_peer():
    example = {"kind": "case", "host": "10.0.0.9", "signs": [], "features": {"c": 1.3, "d": 0.5}}
    mixtures, bad = ["a", "b", "ab"], [Verdict("1", True, [example] * 3)]
    plain, taught = (weigh(mixtures, "cd", ["mfl"], verdicts) for verdicts in ((), bad))
    assert (taught.record["id.resp_h"], "mfl" in plain.detectors) == (PEER, False)
    assert taught.detectors["mfl"] > 0.999
    assert taught.surprise > plain.surprise


def test_a_detector_that_fails_costs_only_its_vote():
    class Broken(streamdet.Detector):
        name = "broken"

        def fit(self, window):
            raise ValueError("no")

    assert weigh(["a", "b"], "cd", ["ocsvm", Broken]) == weigh(["a", "b"], "cd", ["ocsvm"])
