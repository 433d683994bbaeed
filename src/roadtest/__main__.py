"""`python -m roadtest`."""

from roadtest.cli.main import main

main()
