"""The API reference: Swagger UI, served from our own files."""
