"""The owner's page and API. They hold no secret and decide nothing: each request goes to the mirror's socket."""
