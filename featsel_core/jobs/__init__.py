"""Background jobs: execution, scheduling, runs shared between users, and memory estimates."""
