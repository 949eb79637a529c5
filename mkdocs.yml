site_name: placelore
site_description: Learn what the parts of a city are like, and where people will want to go.

theme:
  name: material
  font: false  # The site then loads nothing from another host.
  features: [content.code.copy, navigation.sections]

hooks: [scripts/reference.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            filters: ["!^_", "!^opened$"]
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

markdown_extensions:
  - tables
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

# With --strict, each of these warnings stops the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - index.md
  - tutorial.md
  - Your data:
      - download.md
      - inputs.md
      - sources.md
      - databases.md
      - large-inputs.md
      - official-tables.md
      - headers.md
      - kinds.md
  - Atlases:
      - atlas.md
      - queries.md
      - types.md
      - trips-and-attributes.md
      - updating.md
      - changes.md
      - analysis.md
      - predict.md
      - access.md
      - sites.md
      - streets.md
      - neighbourhoods.md
      - map.md
      - scaling.md
      - evaluating-atlases.md
  - Guides:
      - guide.md
      - tours.md
      - fitting-guides.md
      - updating-guides.md
      - evaluating-guides.md
  - In production:
      - server.md
      - apps.md
      - privacy.md
      - model-files.md
  - Methods and figures:
      - atlas-methods.md
      - guide-methods.md
      - atlas-benchmarks.md
      - guide-benchmarks.md
      - papers.md
  - Reference:
      - reference/api.md
      - reference/commands.md
      - reference/settings.md
  - The project:
      - changelog.md
      - development.md
