"""Stages: picklable, Ray-free objects that turn batches of records into output rows."""
