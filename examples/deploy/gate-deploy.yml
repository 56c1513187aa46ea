# Copy to .github/workflows/ in a static site's repository. To gate a staging host instead, deploy
# there first and make `site` its URL.
name: deploy

on:
  push:
    branches: [main]

permissions:
  contents: read

# A second push must not change the live site while it is being compared.
concurrency:
  group: deploy
  cancel-in-progress: false

jobs:
  deploy:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - run: ./build.sh # your own, which writes public/
      - uses: OWNER/tiercrawl@REF # tiercrawl's repository, at a tag or a commit
        with:
          site: public
          against: https://blog.example
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: tiercrawl
          path: |
            tiercrawl-report.html
            tiercrawl-junit.xml
          retention-days: 7
          if-no-files-found: ignore
      - run: ./deploy.sh # your own
