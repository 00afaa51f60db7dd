"""The tools that every agent has. `catalog` lists them.

Nothing is imported here, because `search_program` has to start quickly.
"""
