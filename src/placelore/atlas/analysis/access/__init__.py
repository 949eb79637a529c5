"""The query `access`: who can walk to a kind of place, and who is left out."""
