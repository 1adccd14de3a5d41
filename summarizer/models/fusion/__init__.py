"""The fusion model: group the sentences that belong together, and rewrite each group as one."""
