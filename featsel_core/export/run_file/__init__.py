"""The run file: its schema, serialization, migrations and consistency validation."""
