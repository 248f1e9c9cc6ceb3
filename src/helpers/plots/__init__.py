"""Drawing, in one style. Nothing here computes a result."""
