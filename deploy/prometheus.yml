# For docker-compose.grafana.yml. For a fleet, add a job for each host, with that sidecar's token.
global:
  scrape_interval: 30s
  evaluation_interval: 30s
rule_files: [/etc/prometheus/rules.yml]
scrape_configs:
  - job_name: hermes
    authorization: { credentials_file: /token/hermes-otel }
    static_configs: [{ targets: ["hermes-otel:9470"] }]
