"""Talkers to tracks and segments."""
