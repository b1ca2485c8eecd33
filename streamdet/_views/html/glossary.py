"""What the page's terms mean."""

EVIDENCE = (
    "Evidence is surprise added up over time, and over the signs that one host shows. "
    "Higher is less likely to be chance."
)
SURPRISE = "A surprise of 3 is one record in a thousand."
HELD = "The budget held its alert back, so it was recorded but not sent."

DETECTORS = {
    "signs": "Weak signs from all logs, added up for this host",
    "ocsvm": "Far from all recent records",
    "hst": "A mix of values that few records have",
    "tail": "Extreme on a few measures",
    "mfl": "Resembles what was marked or labelled bad",
    "scan": "Tries that keep failing",
    "beacon": "Calls at a steady period",
    "loda": "Rare, from several random angles",
    "lof": "More isolated than its neighbours",
    "river": "One of river's detectors",
    "pyod": "One of PyOD's detectors",
    "sklearn": "One of scikit-learn's detectors",
}
