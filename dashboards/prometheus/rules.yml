# Made from ../source/alerts.py.
groups:
- name: hermes
  rules:
  - alert: HermesSilentFailure
    expr: (sum by (hermes_instance, hermes_profile, hermes_finding_kind) (hermes_findings_recent{hermes_finding_severity="alert"})) > 0
    labels:
      severity: critical
    annotations:
      summary: '{{ $labels.hermes_finding_kind }} on {{ $labels.hermes_instance }}, profile {{ $labels.hermes_profile }}'
      description: Run 'hermes-otel findings --since 1h' there for the evidence and the next step.
  - alert: HermesOngoingFailure
    expr: (sum by (hermes_instance, hermes_profile, hermes_finding_kind) (hermes_findings_open{hermes_finding_severity="alert"})) > 0
    labels:
      severity: critical
    annotations:
      summary: '{{ $labels.hermes_finding_kind }} goes on at {{ $labels.hermes_instance }}, profile {{ $labels.hermes_profile }}'
      description: Run 'hermes-otel findings' there for the evidence and the next step.
  - alert: HermesIncidentUnattended
    expr: (sum by (hermes_instance, hermes_profile) (hermes_incidents_open{hermes_finding_severity="alert"})) > 0
    for: 30m
    labels:
      severity: warning
    annotations:
      summary: Nobody has taken up an alert on {{ $labels.hermes_instance }}, profile {{ $labels.hermes_profile }}
      description: Run 'hermes-otel incidents' there. Acknowledging or resolving it ends this alert.
  - alert: HermesCheckFailing
    expr: (max by (hermes_instance, hermes_profile, hermes_check_type, hermes_check_name) (hermes_check_state)) > 3
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: The {{ $labels.hermes_check_type }} {{ $labels.hermes_check_name }} is failing on {{ $labels.hermes_instance }}
      description: Run 'hermes-otel status' there for the reason.
  - alert: HermesStatusUnknown
    expr: (max by (hermes_instance, hermes_profile, hermes_check_type, hermes_check_name) (hermes_check_state{hermes_check_type="source"})) > 2
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: The sidecar cannot see the {{ $labels.hermes_check_name }} of {{ $labels.hermes_instance }}
      description: Failures there may go unnoticed. Run 'hermes-otel doctor' there.
  - alert: HermesToolFailing
    expr: (sum by (hermes_instance, hermes_profile, gen_ai_tool_name) (increase(hermes_tool_calls_total{hermes_status="error"}[15m])) / (sum by (hermes_instance, hermes_profile, gen_ai_tool_name) (increase(hermes_tool_calls_total[15m])) >= 10)) > 0.5
    labels:
      severity: warning
    annotations:
      summary: Most {{ $labels.gen_ai_tool_name }} calls fail on {{ $labels.hermes_instance }}
      description: Run 'hermes-otel tree --since 30m' there to see the errors.
  - alert: HermesToolSlow
    expr: ((histogram_quantile(0.95, sum by (le, hermes_instance, hermes_profile, gen_ai_tool_name) (rate(hermes_tool_duration_seconds_bucket[15m]))) > 5) / histogram_quantile(0.95, sum by (le, hermes_instance, hermes_profile, gen_ai_tool_name) (rate(hermes_tool_duration_seconds_bucket[1d] offset 15m))) and sum by (hermes_instance, hermes_profile, gen_ai_tool_name) (increase(hermes_tool_duration_seconds_count[15m])) >= 10) > 3
    labels:
      severity: warning
    annotations:
      summary: '{{ $labels.gen_ai_tool_name }} is over three times slower than usual on {{ $labels.hermes_instance }}'
      description: Its p95 over 15 minutes is compared with the day before. Check what it talks to.
  - alert: HermesModelFailing
    expr: (sum by (hermes_instance, hermes_profile, gen_ai_request_model) (increase(hermes_model_calls_total{hermes_status="error"}[15m])) / (sum by (hermes_instance, hermes_profile, gen_ai_request_model) (increase(hermes_model_calls_total[15m])) >= 5)) > 0.5
    labels:
      severity: warning
    annotations:
      summary: Most calls to {{ $labels.gen_ai_request_model }} fail on {{ $labels.hermes_instance }}
      description: Check the provider's status, the key and the quota.
  - alert: HermesLongWaits
    expr: (sum by (hermes_instance, hermes_profile, hermes_wait_reason) (increase(hermes_wait_duration_seconds_sum[30m])) / (sum by (hermes_instance, hermes_profile, hermes_wait_reason) (increase(hermes_wait_duration_seconds_count[30m])) >= 3)) > 120
    labels:
      severity: warning
    annotations:
      summary: Waits ({{ $labels.hermes_wait_reason }}) average over 2 minutes on {{ $labels.hermes_instance }}
      description: Run 'hermes-otel tree --since 30m' there to see what is held up.
  - alert: HermesCacheLost
    expr: (1 - (sum by (hermes_instance, hermes_profile, gen_ai_request_model) (increase(hermes_model_cached_tokens_total[1h])) or sum by (hermes_instance, hermes_profile, gen_ai_request_model) (increase(hermes_model_tokens_total{gen_ai_token_type="input"}[1h])) * 0) / (sum by (hermes_instance, hermes_profile, gen_ai_request_model) (increase(hermes_model_tokens_total{gen_ai_token_type="input"}[1h])) >= 500000) and (sum by (hermes_instance, hermes_profile, gen_ai_request_model) (increase(hermes_model_cached_tokens_total[1d] offset 1h)) or sum by (hermes_instance, hermes_profile, gen_ai_request_model) (increase(hermes_model_tokens_total{gen_ai_token_type="input"}[1d] offset 1h)) * 0) / (sum by (hermes_instance, hermes_profile, gen_ai_request_model) (increase(hermes_model_tokens_total{gen_ai_token_type="input"}[1d] offset 1h)) >= 1) > 0.5) > 0.9
    labels:
      severity: warning
    annotations:
      summary: The prompt cache of {{ $labels.gen_ai_request_model }} no longer hits on {{ $labels.hermes_instance }}
      description: Input now costs its full price. Check what changed in the prompt or the provider.
  - alert: HermesSidecarQuiet
    expr: (time() - max by (hermes_instance) (max_over_time(hermes_sidecar_heartbeat_timestamp_seconds[1d]))) > 300 or absent(time() - max by (hermes_instance) (max_over_time(hermes_sidecar_heartbeat_timestamp_seconds[1d])))
    for: 2m
    labels:
      severity: critical
    annotations:
      summary: No sign of life from the sidecar {{ $labels.hermes_instance }}
      description: Nothing is watching that Hermes. Check the sidecar, its host and the network.
  - alert: HermesSidecarPaused
    expr: (max by (hermes_instance) (hermes_sidecar_paused)) > 0
    for: 2m
    labels:
      severity: critical
    annotations:
      summary: The sidecar {{ $labels.hermes_instance }} has stopped reading
      description: Its log says why. Most often the disk that holds its state folder is full.
  - alert: HermesSidecarBehind
    expr: (max by (hermes_instance) (hermes_sidecar_source_lag_seconds) * (1 - max by (hermes_instance) (hermes_sidecar_catching_up))) > 300
    for: 10m
    labels:
      severity: warning
    annotations:
      summary: The sidecar {{ $labels.hermes_instance }} reads more than 5 minutes late
      description: Its alerts come late too. Check its CPU limit and the disk.
  - alert: HermesDeliveryFailing
    expr: (max by (hermes_instance, hermes_destination) (hermes_sidecar_destination_failing)) > 0
    for: 10m
    labels:
      severity: warning
    annotations:
      summary: The sidecar {{ $labels.hermes_instance }} cannot deliver to {{ $labels.hermes_destination }}
      description: The data is held until retention drops it. The sidecar's log says what to fix.
