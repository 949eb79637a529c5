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
  - Tutorials:
      - tutorial.md
      - city-tutorial.md
  - Building an atlas:
      - atlas.md
      - download.md
      - neighbourhoods.md
      - streets.md
      - trips-and-attributes.md
      - updating.md
  - Asking an atlas:
      - queries.md
      - map.md
      - types.md
      - access.md
      - sites.md
      - predict.md
      - analysis.md
      - changes.md
  - Guides:
      - guide.md
      - tours.md
      - fitting-guides.md
      - updating-guides.md
  - Your data:
      - inputs.md
      - kinds.md
      - sources.md
      - official-tables.md
      - databases.md
      - large-inputs.md
      - headers.md
  - In production:
      - privacy.md
      - server.md
      - apps.md
      - scaling.md
      - model-files.md
      - earlier-formats.md
  - Methods and figures:
      - atlas-methods.md
      - atlas-benchmarks.md
      - evaluating-atlases.md
      - guide-methods.md
      - guide-benchmarks.md
      - evaluating-guides.md
      - papers.md
  - Reference:
      - reference/api.md
      - reference/commands.md
      - reference/settings.md
  - The project:
      - changelog.md
      - development.md
