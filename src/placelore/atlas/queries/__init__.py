"""Questions that an atlas answers from its own contents."""
