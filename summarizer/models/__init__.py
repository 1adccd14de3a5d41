"""Model bundles and the summarization models."""
