"""The version of the segmentation, selection and rendering rules."""

RULES_VERSION = 2
"""Part of every job's fingerprint. Increment it when a code change can change a summary."""
