# The sidecar, a Prometheus that scrapes it, and a Grafana with the dashboards.
#
#   docker compose -f docker-compose.grafana.yml up -d --build
#
# Grafana is at http://127.0.0.1:9471. Its user is admin, and its first password GRAFANA_PASSWORD.
services:
  hermes-otel:
    extends:
      file: sidecar.yml
      service: hermes-otel
    networks: [monitoring]

  # Hands the page's token to Prometheus, which so needs no access to the sidecar's state.
  scrape-token:
    image: busybox:1.37.0
    depends_on: [hermes-otel]
    restart: "no"
    network_mode: none
    read_only: true
    cap_drop: [ALL]
    cap_add: [DAC_READ_SEARCH] # the state folder is closed to other users
    security_opt: &no-new-privileges ["no-new-privileges:true"]
    environment:
      TOKEN: ${HERMES_SIDECAR_WEB_TOKEN:-}
    command:
      - sh
      - -ec
      - |
        until [ -n "$$TOKEN" ]; do sleep 1; TOKEN=$$(cat /state/sidecar/web-token || true); done
        printf %s "$$TOKEN" > /token/hermes-otel
    volumes:
      - hermes-otel-state:/state:ro
      - scrape-token:/token

  prometheus:
    image: prom/prometheus:v3.5.0
    depends_on: [scrape-token]
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: *no-new-privileges
    networks: [monitoring]
    # Not the usual 9090 and 3000, which Langfuse's services take.
    ports:
      - "127.0.0.1:${PROMETHEUS_PORT:-9472}:9090"
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../dashboards/prometheus/rules.yml:/etc/prometheus/rules.yml:ro
      - scrape-token:/token:ro
      - prometheus-data:/prometheus

  grafana:
    image: grafana/grafana:12.3.1
    depends_on: [prometheus]
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: *no-new-privileges
    networks: [monitoring]
    ports:
      - "127.0.0.1:${GRAFANA_PORT:-9471}:3000"
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:-admin}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/hermes/hermes-fleet.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../dashboards/grafana:/etc/grafana/hermes:ro
      - grafana-data:/var/lib/grafana

networks:
  monitoring:

volumes:
  hermes-otel-state:
    name: hermes-otel-state
  scrape-token:
  prometheus-data:
  grafana-data:
