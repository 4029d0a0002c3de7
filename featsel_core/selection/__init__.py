"""What the selection methods share: their protocol, the base selector, rankings and baselines."""
