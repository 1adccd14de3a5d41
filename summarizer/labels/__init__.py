"""ROUGE, and the training labels computed with it."""
