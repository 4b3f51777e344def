"""What `status` and `doctor` report."""
