"""What browsers and a CDN are told about keeping a reply."""

IMMUTABLE = "public, max-age=31536000, immutable"
