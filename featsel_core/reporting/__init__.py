"""One summary of a run, and its rendering as JSON, HTML and a notebook display."""
