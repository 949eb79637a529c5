"""The model file, and the typed parts that it holds."""

from placelore.storage.archive import Archive
from placelore.storage.parts import deferred, load, modules, replace, save, saved

__all__ = ["Archive", "deferred", "load", "modules", "replace", "save", "saved"]
