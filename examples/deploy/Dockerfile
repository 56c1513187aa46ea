# One image for the scheduler and the Scrapyd nodes. Build it from the repository's root.
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends chromium tzdata \
    && rm -rf /var/lib/apt/lists/*

COPY . /src
RUN pip install --no-cache-dir '/src[postgres]' 'scrapyd>=1.5' \
    && useradd --create-home --uid 1000 tiercrawl \
    && install -d -o tiercrawl /workspace /node

# Scrapyd serves the installed package, so there is no egg to deploy.
COPY examples/deploy/scrapyd.conf /node/scrapy.cfg

USER tiercrawl
ENV TIERCRAWL_WORKSPACE=/workspace
WORKDIR /workspace
CMD ["tiercrawl", "schedule"]
