"""The Ray Train launcher and its metrics reporting."""
