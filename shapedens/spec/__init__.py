"""What the user asks for: constraints and objectives, as small frozen objects."""
