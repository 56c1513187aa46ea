# A scheduler, two Scrapyd nodes and PostgreSQL. In this folder:
#   printf 'POSTGRES_PASSWORD=%s\nSCRAPYD_PASSWORD=%s\n' $(openssl rand -hex 16) $(openssl rand -hex 16) > .env
#   mkdir workspace   # writable by user 1000
#   docker compose run --rm scheduler tiercrawl init shop --domain URL --contact EMAIL
#   docker compose up -d
x-environment: &environment
  TIERCRAWL_DATABASE_URL: postgresql://tiercrawl:${POSTGRES_PASSWORD:?set it in .env}@postgres/tiercrawl

x-tiercrawl: &tiercrawl
  build:
    context: ../..
    dockerfile: examples/deploy/Dockerfile
  init: true
  restart: unless-stopped
  shm_size: 1gb
  volumes:
    - ./workspace:/workspace
  depends_on:
    postgres:
      condition: service_healthy

x-node: &node
  <<: *tiercrawl
  working_dir: /node
  command: [scrapyd, --pidfile=]
  environment:
    <<: *environment
    SCRAPYD_USERNAME: tiercrawl
    SCRAPYD_PASSWORD: ${SCRAPYD_PASSWORD:?set it in .env}

services:
  scheduler:
    <<: *tiercrawl
    command: [tiercrawl, schedule, --scrapyd, "http://node1:6800", --scrapyd, "http://node2:6800"]
    environment:
      <<: *environment
      TIERCRAWL_SCRAPYD_USER: tiercrawl
      TIERCRAWL_SCRAPYD_PASSWORD: ${SCRAPYD_PASSWORD:?set it in .env}

  node1: *node
  node2: *node

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: tiercrawl
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tiercrawl]
      interval: 5s
      retries: 12

volumes:
  database:
