site_name: AI Trading League
site_dir: build/docs
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false  # it would come from a CDN
  navigation_depth: 2
extra_css: [tools/manual.css]
hooks: [docs/tools/hooks.py]
exclude_docs: |
  *.py
  __pycache__/
not_in_nav: |
  agents/*/
markdown_extensions:
  - toc: {permalink: true}
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start here: index.md
  - Guides:
      - Spectator: guides/spectator.md
      - Experimenter: guides/experimenter.md
      - Author: guides/author.md
      - Operator: guides/operator.md
      - Production: guides/production.md
      - Owner: guides/owner.md
      - guides/troubleshooting.md
  - Explanations:
      - explanations/rules.md
      - explanations/trust.md
      - explanations/skill-or-luck.md
  - Reference:
      - reference/commands.md
      - reference/settings.md
      - reference/ledger.md
      - reference/verifier.md
      - reference/protocol.md
      - reference/python.md
      - reference/models.md
      - reference/candles.md
      - reference/site.md
      - reference/live.md
      - reference/mirror.md
      - reference/methods.md
      - reference/performance.md
      - agents/index.md
      - reference/architecture.md
      - contributing.md
      - changelog.md
  - Español:
      - Empieza aquí: index.es.md
      - Dueño: guides/owner.es.md
