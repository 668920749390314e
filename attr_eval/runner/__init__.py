"""The one runner under pytest, the command line and Python: from cases to a `Run`."""
