"""Measures of Roost beside its peers. Only a ratio within one run means anything."""
