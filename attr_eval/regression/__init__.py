"""Did it get worse? One rule, for --baseline and for `attr-eval compare`."""
