"""The Verify page, which checks a season in the browser, and the verifier as one file."""
