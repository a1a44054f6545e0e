site_name: clraw and clobj
site_description: OpenCL for Python
use_directory_urls: false  # so that the built site can be read with no server
watch: [README.md, CONTRIBUTING.md, clobj, clraw, examples]

nav:
  - Home: index.md
  - Guide:
      - numpy.md
      - numpy-differences.md
      - libraries.md
      - tutorial.md
      - clobj.md
      - kernels.md
      - cache.md
      - memory.md
      - neighbours.md
      - pyopencl.md
      - clraw.md
      - debugging.md
      - command-line.md
      - drivers.md
      - performance.md
  - Reference:
      - Overview: reference/index.md
      - reference/numpy.md
      - reference/linalg.md
      - reference/fft.md
      - reference/random.md
      - reference/devices.md
      - reference/queues.md
      - reference/memory.md
      - reference/arrays.md
      - reference/kernels.md
      - reference/interop.md
      - reference/errors.md
      - reference/diagnostics.md
      - reference/clraw.md
  - Development:
      - CONTRIBUTING.md
      - architecture.md
      - regenerating.md

exclude_docs: |
  *.py
  __pycache__/

# With --strict, each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # it is fetched from another site; Pygments colours the code instead
  navigation_depth: 3
extra_css: [_mkdocs/style.css]

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: "#"}

hooks: [docs/_mkdocs/outside_files.py]

plugins:
  - search
  - autorefs:
      link_titles: false  # they would name the private module that defines the target
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/_mkdocs/public_view.py]
            docstring_style: google
            docstring_options:
              returns_multiple_items: false  # so a Returns section may run over several lines
            docstring_section_style: list
            filters: ["!^_", "^__(call|getitem|setitem)__$"]
            inherited_members: true
            line_length: 88
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true
