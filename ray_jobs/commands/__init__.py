"""One frozen config and one `run_*` function for each command."""
