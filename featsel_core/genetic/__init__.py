"""The genetic algorithm: operators, the search and the selector."""
