# The sidecar beside Hermes, with its own page and no backend to install.
#
#   cp .env.example .env && docker compose up -d --build
#   docker compose logs hermes-otel    # the link that signs you in
#
# Add backends after this file: -f docker-compose.yml -f docker-compose.signoz.yml ...
services:
  hermes-otel:
    extends:
      file: sidecar.yml
      service: hermes-otel
    environment:
      SIGNOZ_ENDPOINT:
      SIGNOZ_URL:
      LANGFUSE_BASE_URL:
      LANGFUSE_HOST:

  # Only if no Hermes runs on this home yet: docker compose --profile hermes up -d --build
  hermes:
    profiles: [hermes]
    image: nousresearch/hermes-agent:${HERMES_TAG:-v2026.9.24}
    network_mode: host # as in Hermes' own file, so that it reaches a model server on this host
    command: [gateway, run]
    restart: unless-stopped
    volumes:
      - ${HERMES_HOME:-~/.hermes}:/opt/data
    environment:
      HERMES_UID: ${HERMES_UID:-10000}
      HERMES_GID: ${HERMES_GID:-10000}

volumes:
  hermes-otel-state:
    name: hermes-otel-state
