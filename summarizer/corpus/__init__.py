"""Input corpora: file discovery, formats, fields, work unit planning and rejects."""
