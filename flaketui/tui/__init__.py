"""The explorer. Only this package uses Textual."""
