"""The public site and its API. Each folder is one feature, and its `routes.router` is served."""
