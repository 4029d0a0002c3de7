"""Components of the Verdict page."""
