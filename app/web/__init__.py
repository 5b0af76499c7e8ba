"""The public site and its API. Each folder is one feature, and its `routes.router` is served.

A feature's `templates/`, `static/` and `es.po` are found at the start too. To add one:

- A page is `pages.render(request, "feature/x.html", …)`, and extends `base.html`. The classes are in `static/site.css`.
- A season's public state is the `ThePublic` dependency. That route's replies are kept for up to 10 seconds, so they
  must not depend on who asks. Later hours must never change the page of a closed day, hour or trade.
- Text is `_("…")` in templates and `N_("…")` in Python, with its Spanish in `es.po`. Numbers go through `formats.py`.
- `{% call terms.explained(rules) %}` explains the rule book's words, which `terms.py` lists.
- A link is a plain address from the root, which publishing follows; `absolute(…)` is for one that other sites use.
- An error is `raise HTTPException(status, "message")`.

The Content-Security-Policy allows no inline script or style, and nothing from another origin. So Barlow Condensed,
Swagger UI, `@noble/ed25519` and `@noble/hashes` are kept here, each beside its licence.
"""
