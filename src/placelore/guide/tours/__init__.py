"""Tours: some places in the order in which to walk to them.

Start at ``planning.py``. It checks the ``outing``, picks some ``candidates``, weighs them by their
``activities`` and by the ``habits`` in the log, and hands a ``problem`` of plain arrays to the
``search``. ``timetable`` knows the hours, and ``legs`` the walks. Without streets, ``gaps``
finds the rivers in their way.
"""
