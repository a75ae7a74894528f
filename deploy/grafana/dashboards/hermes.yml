apiVersion: 1
providers:
  - name: hermes
    folder: Hermes
    type: file
    options: { path: /etc/grafana/hermes }
