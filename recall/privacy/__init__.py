"""What is kept out of the store, and out of what an agent is given."""
