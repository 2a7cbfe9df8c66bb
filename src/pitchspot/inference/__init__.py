"""Which frames go to which model, on which runtime, and how scores become events."""
