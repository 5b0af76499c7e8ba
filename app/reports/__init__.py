"""Views of a season, as plain functions over its entries or their fold."""
