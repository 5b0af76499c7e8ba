"""Skill or luck, on the site and in the API. All of it is read from the cache or shipped: none is computed here."""
