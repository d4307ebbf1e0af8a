import sys
from pathlib import Path

from weald.cli import main

if __name__ == "__main__":
    # `python -m` looks in the current folder first, which may have an `app` of its own.
    sys.path.insert(0, str(Path(__file__).parent.parent))
    sys.exit(main())
