"""Sessions and their generations, tools, builds, pulls and reviews, with what they work with."""
