# `make docs` builds the site into site/. It is opened as local files, and asks no other host for anything.
site_name: rsasim
use_directory_urls: false
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
hooks: [scripts/manual/hooks.py]

theme:
  name: material
  custom_dir: scripts/manual/theme
  font: false
  icon: {logo: material/waveform}
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.top, toc.follow]
extra:
  generator: false
  polyfills: [search/worker.js]
extra_css: [manual.css]
extra_javascript: [manual.js]

plugins:
  - search:
      separator: '[\s\-.=,()]+'  # so that snr_db finds mix.snr_db=5
markdown_extensions:
  - attr_list
  - def_list
  - tables
  - pymdownx.highlight: {pygments_lang_class: true}
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # The same anchors as on GitHub.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

nav:
  - Home: index.md
  - install.md
  - Tutorial: tutorial.md
  - gallery.md
  - Guides:
      - guides/compare-models.md
      - guides/test-a-denoiser.md
      - guides/test-a-voice-agent.md
      - guides/another-language.md
      - guides/augment-training-data.md
      - guides/gate-a-release.md
      - guides/write-a-plugin.md
  - Running rsasim:
      - command-line.md
      - python.md
      - notebooks.md
      - clusters.md
  - Data:
      - datasets.md
      - hub.md
      - languages.md
      - files.md
      - exports.md
  - Conditions:
      - everyday.md
      - match.md
      - scenes.md
      - places.md
      - sounds.md
      - rooms.md
      - fields.md
      - microphones.md
      - channels.md
      - lines.md
      - speech.md
      - lombard.md
      - timing.md
      - enhancers.md
  - Models and tasks:
      - models.md
      - servers.md
      - calls.md
      - tasks.md
      - scoring.md
      - entities.md
      - streaming.md
  - Results:
      - sweeps.md
      - precision.md
      - search.md
      - report.md
      - explorer.md
      - statistics.md
      - gate.md
  - Published benchmarks:
      - benchmarks/rsa_bench.md
      - benchmarks/benchmark_probes.md
      - benchmarks/speech_instruct.md
      - benchmarks/dynamic_superb.md
      - benchmarks/inspire.md
  - Accuracy and speed:
      - measurements.md
      - validity.md
      - performance.md
  - Extending rsasim:
      - plugins.md
      - own-models.md
      - architecture.md
      - development.md
  - Reference:
      - reference/commands.md
      - reference/settings.md
      - reference/python.md
