"""What a shell command ran, changed and reported."""
