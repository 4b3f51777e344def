"""Files as agents saw and left them, rebuilt from what their tools recorded."""
