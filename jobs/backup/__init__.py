"""Backing up a service while it runs, and restoring it."""
