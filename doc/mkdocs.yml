site_name: pytf
docs_dir: pages
site_dir: ../site
use_directory_urls: false
hooks: [reference.py]
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
extra_css: [wide.css]
markdown_extensions: [attr_list, md_in_html, tables, pymdownx.highlight, pymdownx.superfences]
nav:
  - Tutorial: index.md
  - Topics:
      - install.md
      - opening.md
      - models.md
      - arrays.md
      - derivatives.md
      - training.md
      - graphs.md
      - both-languages.md
      - sharing.md
      - command-line.md
      - speed.md
      - troubleshooting.md
  - Background:
      - coming-from.md
      - architecture.md
  - Reference: reference.md
