"""Conversion of markup and document files to `StructuredText`."""
