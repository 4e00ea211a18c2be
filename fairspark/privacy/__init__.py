"""What may be passed on about groups of people."""
