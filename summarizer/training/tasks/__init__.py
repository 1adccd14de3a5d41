"""The training task of each bundle component."""
