# One Collector (the contrib build) between a fleet of sidecars and a backend, so that only this
# host holds the backend's key. Each sidecar sets:
#
#   HERMES_SIDECAR_INSTANCE=<a name of its own>
#   OTEL_EXPORTER_OTLP_ENDPOINT=https://<this host>:4318
#   OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20<FLEET_TOKEN>
extensions:
  bearertokenauth:
    token: ${env:FLEET_TOKEN}

receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:LISTEN:-0.0.0.0:4318}
        auth:
          authenticator: bearertokenauth
        tls:
          cert_file: ${env:TLS_CERT_FILE}
          key_file: ${env:TLS_KEY_FILE}

# No batch processor: it answers before the backend has the data.
processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 400

exporters:
  otlphttp: # from v0.144 also called otlp_http; this name loads in older versions too
    endpoint: ${env:BACKEND_ENDPOINT}
    headers:
      signoz-ingestion-key: ${env:SIGNOZ_INGESTION_KEY:-}
    # No queue: a Collector drops queued data on a 401, 403 or 500, after the sidecar has had its
    # 200. Without one, the failure goes back to the sidecar, which keeps the data and retries.
    sending_queue:
      enabled: false
    retry_on_failure:
      enabled: false
    timeout: 8s # less than the sidecars' 10 s

service:
  extensions: [bearertokenauth]
  pipelines:
    traces: &pipeline
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlphttp]
    metrics: *pipeline
    logs: *pipeline
