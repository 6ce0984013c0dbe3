site_name: fastkde
theme:
  name: readthedocs
  highlightjs: false
use_directory_urls: false
validation:
  anchors: warn
nav:
  - index.md
  - Guide:
      - guide/one-or-several.md
      - guide/populations.md
      - guide/latencies.md
      - guide/comparing.md
      - guide/posterior-draws.md
      - guide/outliers.md
      - guide/heat-maps.md
      - guide/large-data.md
      - guide/embedding.md
      - guide/moving.md
  - Topics:
      - estimates.md
      - bandwidths.md
      - dimensions.md
      - modes.md
      - families.md
      - plots.md
      - profiles.md
      - sketches.md
      - files.md
  - Reference:
      - api.md
      - reference.md
      - methods.md
      - speed.md
      - accuracy.md
      - architecture.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            show_root_heading: true
            show_root_full_path: false
            heading_level: 3
            show_source: false
            show_bases: false
            filters: ["!^_"]
