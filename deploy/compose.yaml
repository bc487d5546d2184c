# One server on PostgreSQL. docs/operations.md says what goes in .env and secrets/.
name: specwarrant

services:
  app:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    image: specwarrant
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      SPECWARRANT_GITHUB_URL: ${SPECWARRANT_GITHUB_URL:-}
      SPECWARRANT_APP_ID: ${SPECWARRANT_APP_ID:?set it in deploy/.env}
      SPECWARRANT_WEBHOOK_SECRET: ${SPECWARRANT_WEBHOOK_SECRET:?set it in deploy/.env}
      # These three turn the pages on.
      SPECWARRANT_PUBLIC_URL: ${SPECWARRANT_PUBLIC_URL:-}
      SPECWARRANT_CLIENT_ID: ${SPECWARRANT_CLIENT_ID:-}
      SPECWARRANT_CLIENT_SECRET: ${SPECWARRANT_CLIENT_SECRET:-}
      SPECWARRANT_PRIVATE_KEY_FILE: /run/secrets/private-key
      SPECWARRANT_SIGNING_KEY_FILE: /run/secrets/signing-key
      SPECWARRANT_DATABASE_URL: postgres://specwarrant@postgres/specwarrant?sslmode=disable
      # Apart from the URL, the password needs no escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    secrets: [private-key, signing-key]
    # For a reverse proxy on this host, which adds TLS and keeps /metrics private.
    ports: ["127.0.0.1:8080:8080"]
    stop_grace_period: 45s
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: specwarrant
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # By TCP, since the server that the image starts to set itself up has only a socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, specwarrant]
      interval: 5s
      retries: 12

secrets:
  private-key:
    file: secrets/private-key.pem
  signing-key:
    file: secrets/signing-key.pem

volumes:
  postgres:
