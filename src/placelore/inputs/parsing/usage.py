"""Which columns of a sheet have been read, so that the user can be told of those not used.

A column may hold objects, as in JSON, whose *fields* are read as further columns. A *path* is a
column's name and then the keys that lead to a field, such as ``("address", "city")``.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # Queries import this module, and need none of the formats.
    from placelore.inputs.formats.sheets import Field, Sheet


class ColumnUsage:
    """The positions of the columns that have been read, and the names of the others.

    The names are saved with a model, so they must not be data. An object of which no field was read
    is named as a whole, since its keys may be people's names. With ``by_position``, the first row
    may be no header at all, so columns are numbered.
    """

    def __init__(self, sheet: "Sheet", by_position: bool) -> None:
        self.read = set(sheet.layout_columns)
        # The header has the file's own columns first, and after them the fields of their objects.
        self._column_count = len(sheet.header) - sheet.added - sheet.made
        self._objects = set(sheet.objects)
        self._by_position = by_position
        self._paths: list[Field] = [(name,) for name in sheet.header[: self._column_count]]
        self._paths += sheet.fields[: sheet.added]

    def unused(self) -> list[str]:
        """The names of the columns, and of the outermost fields, of which nothing was read."""
        read = [path for position, path in enumerate(self._paths) if position in self.read]
        read_whole = {path[0] for path in read if len(path) == 1}
        # These are the paths that were read, and those of all the objects on the way to them.
        opened = {path[:depth] for path in read for depth in range(1, len(path) + 1)}

        names = []
        for position, path in enumerate(self._paths):
            is_field = position >= self._column_count
            if position in self.read or (is_field and path[0] in read_whole):
                continue
            # The unread fields of an opened object are named instead of the object.
            if position in self._objects and path in opened:
                continue
            is_nameless = self._by_position or not path[0]
            if is_nameless:
                if not is_field:
                    names.append(f"column {position + 1}")
                continue
            # The name stops at the first key under which nothing was read.
            depth = 1
            while depth < len(path) and path[:depth] in opened:
                depth += 1
            names.append(".".join(path[:depth]))
        return list(dict.fromkeys(names))
