name: tiercrawl
config-version: 2
profile: tiercrawl
