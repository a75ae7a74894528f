# The sidecar, joined to a SigNoz that runs on this host as its makers ship it.
# Start SigNoz and sign up first: until then it accepts no data. See docs/signoz.md.
#
#   docker compose -f docker-compose.signoz.yml up -d --build
services:
  hermes-otel:
    extends:
      file: sidecar.yml
      service: hermes-otel
    environment:
      SIGNOZ_ENDPOINT: ${SIGNOZ_ENDPOINT:-http://signoz-ingester:4318}
      # For `provision signoz`. Some revisions of SigNoz call this service signoz-signoz.
      SIGNOZ_URL: ${SIGNOZ_URL:-http://signoz-signoz-0:8080}
      # A Langfuse elsewhere, by the variable that gives way to docker-compose.langfuse.yml.
      LANGFUSE_HOST: ${LANGFUSE_BASE_URL:-}
    networks: [signoz]

networks:
  signoz:
    external: true
    name: ${SIGNOZ_NETWORK:-signoz-network}

volumes:
  hermes-otel-state:
    name: hermes-otel-state
