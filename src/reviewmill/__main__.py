"""`python -m reviewmill`."""

from reviewmill.cli import main

if __name__ == "__main__":
    main()
