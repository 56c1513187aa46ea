# Copy to .github/workflows/ in a repository that holds projects/NAME/project.config.json,
# and a requirements.txt that names tiercrawl's wheel or git URL.
name: tiercrawl

on:
  schedule:
    # As often as your most frequent schedule. A late or dropped start is caught up by the next.
    - cron: "7,37 * * * *"
  workflow_dispatch:

permissions:
  contents: read

# Runners share no locks, so they take turns.
concurrency:
  group: tiercrawl
  cancel-in-progress: false

jobs:
  due:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    env:
      # What has run, and what it wrote. The configuration comes from the repository.
      KEPT: |
        projects/*/_state
        projects/*/inbox
        projects/*/data
        projects/*/outputs
        projects/*/master.xlsx
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install -r requirements.txt
      - run: python -m crawler.ladder.browsers.install
      - uses: actions/cache/restore@v5
        with:
          path: ${{ env.KEPT }}
          key: tiercrawl-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: tiercrawl-
      - run: tiercrawl schedule --once
        timeout-minutes: 100
      - uses: actions/cache/save@v5
        if: always()
        with:
          path: ${{ env.KEPT }}
          key: tiercrawl-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: outputs
          path: |
            projects/*/outputs
            projects/*/master.xlsx
          retention-days: 7
          if-no-files-found: ignore
