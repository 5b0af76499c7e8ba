"""The rule book as pure functions over frozen records.

Each step (`reading`, `decisions`, `fills`, `closing`) takes a `Season` and what the world supplied, and returns a
`Step`: the entries that follow, and the season with those entries folded in. `fold` alone changes state.
"""
