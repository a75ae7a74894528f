# The sidecar's service, which each docker-compose*.yml extends.
# It names no backend's address, so that of two such files neither undoes what the other has set.
services:
  hermes-otel:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    image: hermes-otel-sidecar
    container_name: hermes-otel
    hostname: hermes-otel # the page answers to this name, as when Prometheus scrapes it
    restart: unless-stopped
    # Hermes closes its home to every other user.
    user: "${HERMES_UID:-10000}:${HERMES_GID:-10000}"
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 384m
    logging:
      driver: json-file
      options: { max-size: 5m, max-file: "3" }
    ports:
      - "127.0.0.1:${SIDECAR_PORT:-9470}:9470"
    volumes:
      # The long syntax fails on a wrong path, where the short one would create it, owned by root.
      - type: bind
        source: ${HERMES_HOME:-~/.hermes}
        target: /hermes
        read_only: true
      - type: bind
        source: ${SIDECAR_SETTINGS:-./hermes-otel.toml}
        target: /etc/hermes-otel.toml
        read_only: true
      - type: volume
        source: hermes-otel-state
        target: /state
      # To check the files that the agent says it wrote, see WORKSPACE_DIR in .env.example.
      # - type: bind
      #   source: ${WORKSPACE_DIR}
      #   target: /workspace
      #   read_only: true
    environment:
      HERMES_SIDECAR_CONFIG: /etc/hermes-otel.toml
      # Without this, the instance would be named after the container, not after Hermes.
      HERMES_SIDECAR_INSTANCE: ${HERMES_SIDECAR_INSTANCE:-hermes}
      # Each of these is passed on from .env or the shell, if it is set there.
      HERMES_SIDECAR_HOMES:
      HERMES_SIDECAR_CAPTURE:
      HERMES_SIDECAR_TZ:
      HERMES_SIDECAR_SINCE:
      HERMES_SIDECAR_DATABASE:
      HERMES_SIDECAR_PSEUDONYM_KEY:
      HERMES_SIDECAR_PRICES:
      HERMES_SIDECAR_REDACT_STRICT:
      HERMES_SIDECAR_REDACT_KNOWN_SECRETS:
      HERMES_SIDECAR_REDACT_EMAILS:
      HERMES_SIDECAR_REDACT_PATTERNS:
      HERMES_SIDECAR_REDACT_ALLOW:
      HERMES_SIDECAR_REDACT_MAX_CONTENT_CHARS:
      HERMES_SIDECAR_DETECT_WORKSPACES:
      HERMES_SIDECAR_DETECT_SEVERITY:
      HERMES_SIDECAR_DETECT_STALL_AFTER:
      HERMES_SIDECAR_DETECT_STALL_FACTOR:
      HERMES_SIDECAR_DETECT_REPLY_WITHIN:
      HERMES_SIDECAR_DETECT_GATEWAY_GRACE:
      HERMES_SIDECAR_DETECT_PLATFORM_GRACE:
      HERMES_SIDECAR_DETECT_MCP_GRACE:
      HERMES_SIDECAR_DETECT_CRON_GRACE:
      HERMES_SIDECAR_DETECT_EXPECT_MESSAGE:
      HERMES_SIDECAR_DETECT_TOKEN_BURN_FLOOR:
      HERMES_SIDECAR_DETECT_TOKEN_BURN_FACTOR:
      HERMES_SIDECAR_DETECT_TOKEN_BUDGET:
      HERMES_SIDECAR_STORE_KEEP_DAYS:
      HERMES_SIDECAR_STORE_MAX_MB:
      HERMES_SIDECAR_EXPORT_OTLP_ENDPOINT:
      HERMES_SIDECAR_EXPORT_LOG_LEVEL:
      HERMES_SIDECAR_EXPORT_DESTINATIONS:
      HERMES_SIDECAR_NOTIFY_URLS:
      HERMES_SIDECAR_NOTIFY_TARGETS:
      HERMES_SIDECAR_NOTIFY_MIN_SEVERITY:
      HERMES_SIDECAR_NOTIFY_GROUP_WAIT_S:
      HERMES_SIDECAR_NOTIFY_REPEAT_S:
      HERMES_SIDECAR_NOTIFY_MAX_PER_HOUR:
      HERMES_SIDECAR_NOTIFY_PUBLIC_URL:
      HERMES_SIDECAR_NOTIFY_LINK_TEMPLATE:
      HERMES_SIDECAR_NOTIFY_DIGEST:
      HERMES_SIDECAR_NOTIFY_HEARTBEAT_URL:
      HERMES_SIDECAR_NOTIFY_HEARTBEAT_S:
      HERMES_SIDECAR_WEB_TOKEN:
      HERMES_SIDECAR_WEB_CAPTURE:
      HERMES_SIDECAR_WEB_ALLOWED_HOSTS:
      OTEL_EXPORTER_OTLP_ENDPOINT:
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT:
      OTEL_EXPORTER_OTLP_METRICS_ENDPOINT:
      OTEL_EXPORTER_OTLP_LOGS_ENDPOINT:
      OTEL_EXPORTER_OTLP_HEADERS:
      OTEL_EXPORTER_OTLP_TRACES_HEADERS:
      OTEL_EXPORTER_OTLP_METRICS_HEADERS:
      OTEL_EXPORTER_OTLP_LOGS_HEADERS:
      OTEL_EXPORTER_OTLP_PROTOCOL:
      OTEL_EXPORTER_OTLP_COMPRESSION:
      OTEL_EXPORTER_OTLP_TIMEOUT:
      OTEL_EXPORTER_OTLP_INSECURE:
      OTEL_EXPORTER_OTLP_CERTIFICATE:
      OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE:
      OTEL_EXPORTER_OTLP_CLIENT_KEY:
      OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE:
      OTEL_SERVICE_NAME:
      OTEL_RESOURCE_ATTRIBUTES:
      OTEL_TRACES_EXPORTER:
      OTEL_METRICS_EXPORTER:
      OTEL_LOGS_EXPORTER:
      OTEL_METRIC_EXPORT_INTERVAL:
      OTEL_SDK_DISABLED:
      SIGNOZ_REGION:
      SIGNOZ_INGESTION_KEY:
      SIGNOZ_API_KEY:
      LANGFUSE_PUBLIC_KEY:
      LANGFUSE_SECRET_KEY:
      LANGFUSE_RELEASE:
      LANGFUSE_TIMEOUT:
      LANGFUSE_TRACING_ENABLED:
      LANGFUSE_TRACING_ENVIRONMENT:
      TZ:
