"""What Roost reads from disk and keeps there: its home, its configuration and its database."""
