"""The experiments whose reports the operator has put on the site."""
