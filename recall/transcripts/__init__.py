"""Sessions as text to read: transcripts, outlines and handoffs."""
