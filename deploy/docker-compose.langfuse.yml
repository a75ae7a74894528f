# The sidecar, joined to a Langfuse that runs on this host from its makers' docker-compose.yml.
# Start Langfuse first, and put a project's two keys in .env.
#
#   docker compose -f docker-compose.langfuse.yml up -d --build
services:
  hermes-otel:
    extends:
      file: sidecar.yml
      service: hermes-otel
    environment:
      LANGFUSE_BASE_URL: ${LANGFUSE_BASE_URL:-http://langfuse-web:3000}
    networks: [langfuse]

networks:
  langfuse:
    external: true
    # Langfuse names no network, so Compose calls it after the folder that holds the file.
    name: ${LANGFUSE_NETWORK:-langfuse_default}

volumes:
  hermes-otel-state:
    name: hermes-otel-state
