"""Pipeline files: parsing, preflight checks and execution."""
