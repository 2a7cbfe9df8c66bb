"""What a Python program calls to find events."""
