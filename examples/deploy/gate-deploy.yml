# Copy to .github/workflows/ in a repository that holds two projects, and a requirements.txt that
# names tiercrawl's wheel or git URL. `shop` is production, and `shop-staging` has "staging_of".
name: deploy

on:
  push:
    branches: [main]

permissions:
  contents: read

# A second push must not change staging while it is being crawled.
concurrency:
  group: deploy
  cancel-in-progress: false

jobs:
  staging:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: ./deploy.sh staging # your own

  compare:
    needs: staging
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install -r requirements.txt
      - run: python -m crawler.ladder.browsers.install
      # Nothing is kept between builds, so both crawls fetch every page.
      - run: tiercrawl crawl site -a project=shop
      - run: tiercrawl crawl site -a project=shop-staging -s ROBOTSTXT_OBEY=0
        env: # if staging asks for a password
          TIERCRAWL_HTTP_USER: ${{ secrets.STAGING_USER }}
          TIERCRAWL_HTTP_PASSWORD: ${{ secrets.STAGING_PASSWORD }}
      - run: tiercrawl compare shop --with shop-staging --junit compare.xml
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: comparison
          path: |
            compare.xml
            projects/*/outputs/reports
          retention-days: 7
          if-no-files-found: ignore

  production:
    needs: compare
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: ./deploy.sh production # your own
