"""Every change to pools, claims and budgets."""
