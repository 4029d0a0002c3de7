"""Server-side state of each browser and tab, and the links that reproduce a run."""
