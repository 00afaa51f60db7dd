"""The folder that an agent works in, and all that keeps it there.

Nothing is imported here, because the search program uses `paths` and has to start quickly.
"""
