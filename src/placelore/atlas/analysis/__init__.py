"""Questions that join an atlas to the user's own tables."""
