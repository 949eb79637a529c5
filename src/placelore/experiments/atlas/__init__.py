"""The experiments of Paul, Li and Phillips (2021), on any city."""
