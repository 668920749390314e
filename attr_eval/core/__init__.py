"""Cases, trials, scorers, metrics and the records of a run. Nothing here touches a file."""
