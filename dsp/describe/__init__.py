"""A source to short observations: when, from where, whether it is speech, and whose voice."""
