"""Constraints that keep a selection of facts faithful to its source."""
