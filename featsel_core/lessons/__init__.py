"""The experiments of the Learn page. Each runs the real searches and summarizes the result."""
