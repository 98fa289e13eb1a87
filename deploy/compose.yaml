# docs/team.md says how to start it. The variables come from .env beside this file.
name: mii-memory

services:
  memory:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      MII_MEMORY_DB: postgres://mii@database/memory
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
      MII_MEMORY_URL: ${MII_MEMORY_URL:-}
      # Only this machine's proxy reaches the port, so its X-Forwarded-For can be believed.
      FORWARDED_ALLOW_IPS: "*"
    ports:
      - 127.0.0.1:4117:4117
    depends_on:
      database:
        condition: service_healthy
    restart: unless-stopped
    stop_grace_period: 30s

  database:
    image: pgvector/pgvector:pg18
    environment:
      POSTGRES_USER: mii
      POSTGRES_DB: memory
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes:
      - database:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mii, --dbname=memory]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  database:
