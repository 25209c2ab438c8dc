# Callward on PostgreSQL. Set the three variables, then: docker compose -f deploy/compose.yaml up
name: callward
services:
  callward:
    build: ..
    ports:
      - 127.0.0.1:8787:8787
    environment:
      CALLWARD_DB: postgres://callward@postgres/callward
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password}
      CALLWARD_SECRET_KEY: ${CALLWARD_SECRET_KEY:?make one with openssl rand -hex 32}
      CALLWARD_ADMIN_TOKEN: ${CALLWARD_ADMIN_TOKEN:?make one with openssl rand -hex 32}
      CALLWARD_PUBLIC_URL: ${CALLWARD_PUBLIC_URL:-http://127.0.0.1:8787}
      CALLWARD_LOG_FORMAT: json
    depends_on:
      postgres:
        condition: service_healthy
    restart: unless-stopped
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: callward
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=callward]
      interval: 2s
      retries: 30
    volumes:
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped
volumes:
  postgres:
