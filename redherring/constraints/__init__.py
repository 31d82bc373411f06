"""What an edit must preserve."""
