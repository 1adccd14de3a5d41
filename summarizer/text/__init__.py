"""Sentences and facts, with exact offsets."""
