"""Readers for the input file formats, one module each.

To add a format, subclass `DocumentFormat` (one document a file) or `FileFormat` (many rows) in a
new module, and add an instance to `registry.FORMATS` under its file extension.
"""
