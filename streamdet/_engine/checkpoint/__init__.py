"""The engine's memory as named blobs of plain data: JSON and raw arrays, never pickles or models.

Every name is given in so many words, by the engine or by a plugin's declaration, and is part of the state
directory's format. To change one, add a step beside `version_1`.
"""

from streamdet._engine.checkpoint.store import Checkpoint

__all__ = ["Checkpoint"]
