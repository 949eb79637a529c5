"""The model file, and the typed parts that it holds."""

from placelore.storage.archive import Archive
from placelore.storage.parts import load, replace, save, saved
from placelore.storage.store import Part, Store

__all__ = ["Archive", "Part", "Store", "load", "replace", "save", "saved"]
