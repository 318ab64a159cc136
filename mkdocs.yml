site_name: tf-compat
site_dir: build/site
strict: true
use_directory_urls: false
hooks: [docs/_site/hooks.py]
watch: [README.md, compat, migration_guides]

theme:
  name: readthedocs
  highlightjs: false

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /examples/

markdown_extensions:
  - tables
  - toc: {permalink: true}
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences

plugins:
  - search
  - autorefs: {resolve_closest: true}
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            allow_inspection: false # Sources are parsed, so TensorFlow is never imported.
            docstring_options: {warn_missing_types: false, returns_named_value: false, returns_multiple_items: false}
            docstring_section_style: list
            extensions: [docs/_site/shared_entries.py]
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_toc_entry: false
            show_source: false

nav:
  - README.md
  - docs/install.md
  - docs/troubleshooting.md
  - Run old code:
      - docs/running.md
      - docs/libraries.md
      - docs/keras.md
      - docs/contrib.md
      - docs/stored-graphs.md
      - docs/gpu.md
      - docs/checkpoints.md
      - docs/differences.md
  - Train:
      - docs/hooks.md
      - docs/callbacks.md
      - docs/estimator.md
      - docs/canned.md
      - docs/tf2-model-fn.md
      - docs/distribution.md
  - Move to Keras:
      - docs/migration-tools.md
      - docs/port.md
      - docs/weights.md
      - docs/testing.md
  - Migration guides:
      - migration_guides/README.md
      - migration_guides/run-old-code.md
      - migration_guides/sessions-to-eager.md
      - migration_guides/monitored-session-to-tf-function.md
      - migration_guides/hooks-to-keras-callbacks.md
      - migration_guides/estimator-to-keras.md
      - migration_guides/checkpoints-and-serving.md
      - migration_guides/gpus-and-clusters.md
      - migration_guides/paddle-callbacks.md
  - API reference:
      - docs/reference/compat.md
      - docs/reference/train.md
      - docs/reference/estimator.md
      - docs/reference/estimator-v1.md
      - docs/reference/callbacks.md
      - docs/reference/migrate.md
      - docs/reference/testing.md
  - The project:
      - docs/speed.md
      - docs/architecture.md
      - CONTRIBUTING.md
