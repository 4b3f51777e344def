"""All that deletes, alters or imports stored text."""
