"""Taking names out: the terms, what replaces them, and the search for any that survive."""
