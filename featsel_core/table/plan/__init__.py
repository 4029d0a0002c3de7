"""The plan that assigns each column a role and a type, its edits, and its application to a table."""
