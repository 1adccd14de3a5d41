"""Local and S3 storage, and versioned metadata files."""
