"""The output directory of a job: part files, manifest, lease and status."""
