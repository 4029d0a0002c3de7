"""The Learn page's lessons: text, inputs and views. `lesson` holds the shared components."""
