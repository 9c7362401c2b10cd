"""Reading recordings: from files in any container and layout to the canonical channels."""
