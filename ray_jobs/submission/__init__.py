"""Submitting commands through the Ray Jobs API."""
