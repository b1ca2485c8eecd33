"""The two papers as plain maths and scikit-learn estimators."""

from typing import TYPE_CHECKING

from streamdet._lazy import lazy_names

if TYPE_CHECKING:
    from streamdet.methods._fusion import fuse_ranks
    from streamdet.methods._leave_out import leave_out_scorer
    from streamdet.methods._mfl import MFLForestClassifier
    from streamdet.methods._ocsvm import LeaveOutOCSVM
    from streamdet.methods._tuning import tune_mfl

__all__ = ["LeaveOutOCSVM", "MFLForestClassifier", "fuse_ranks", "leave_out_scorer", "tune_mfl"]

_HOMES = {
    "LeaveOutOCSVM": "._ocsvm",
    "MFLForestClassifier": "._mfl",
    "fuse_ranks": "._fusion",
    "leave_out_scorer": "._leave_out",
    "tune_mfl": "._tuning",
}

# Ranking and fusion should not wait for scikit-learn.
__getattr__, __dir__ = lazy_names(__name__, _HOMES)
