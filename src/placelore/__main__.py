"""``python -m placelore``."""

from placelore.cli import main

if __name__ == "__main__":
    main()
