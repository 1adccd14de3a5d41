"""Splitting a text into sentences and facts."""
