"""ROUGE evaluation against references and baselines."""
