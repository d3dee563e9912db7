"""Asks a language model to explain a failure, and checks its answer against computed facts."""
