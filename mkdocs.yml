site_name: tabsight
site_description: Four questions about a table

theme:
  name: material
  font: false
  palette: { primary: blue grey, accent: blue }
  features: [content.code.copy, navigation.sections, navigation.footer]

exclude_docs: "*.py"

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            members_order: source
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Start: index.md
  - Four questions:
      - Which columns matter: ranking.md
      - How hard is it: difficulty.md
      - Complexity measures: complexity.md
      - Which rules predict it: rules.md
      - SIRUS: sirus.md
      - What makes these clusters: clusters.md
      - All at once: report.md
  - Jobs:
      - A credit model: jobs/credit.md
      - A prognosis: jobs/prognosis.md
      - Screening columns: jobs/screening.md
      - Cleaning labels: jobs/cleaning.md
      - A segmentation: jobs/segmentation.md
  - Guides:
      - Input and limits: input.md
      - Large tables: large-tables.md
      - Quality: quality.md
      - Performance: performance.md
      - Use from Rust: rust.md
      - Architecture and contributing: architecture.md
  - Methods:
      - Screening: methods/input.md
      - Tests against chance: methods/chance.md
      - Ranking: methods/ranking.md
      - Difficulty: methods/difficulty.md
      - Complexity measures: methods/complexity.md
      - The rule search: methods/rules.md
      - SIRUS: methods/sirus.md
      - Rule models: methods/rule-models.md
      - Clusters: methods/clusters.md
      - The report: methods/report.md
  - Coming from R:
      - varrank: from-r/varrank.md
      - ECoL: from-r/ecol.md
      - sirus: from-r/sirus.md
      - FACT: from-r/fact.md
  - API reference: api.md
