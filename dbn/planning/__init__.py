"""How many rows a given accuracy needs, and what accuracy given rows buy."""
