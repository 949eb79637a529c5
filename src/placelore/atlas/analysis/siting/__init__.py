"""``sites``: where a newcomer of some category could expect the most custom."""
