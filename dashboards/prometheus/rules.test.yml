# promtool test rules rules.test.yml
# In each case the instance "bad" must fire, and the others must not.
rule_files: [rules.yml]
evaluation_interval: 1m
tests:
  - name: a finding fires in the first sample that a series ever has, and later clears
    interval: 1m
    input_series:
      - series: hermes_findings_recent{hermes_instance="bad",hermes_profile="default",hermes_finding_kind="unverified_claim",hermes_finding_severity="alert"}
        values: _x5 1x14 0x5
      - series: hermes_findings_recent{hermes_instance="unsure",hermes_finding_severity="suspect"}
        values: 1x25
    alert_rule_test:
      - { alertname: HermesSilentFailure, eval_time: 4m }
      - alertname: HermesSilentFailure
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical, hermes_instance: bad, hermes_profile: default, hermes_finding_kind: unverified_claim }
            exp_annotations:
              summary: unverified_claim on bad, profile default
              description: Run 'hermes-otel findings --since 1h' there for the evidence and the next step.
      - { alertname: HermesSilentFailure, eval_time: 21m }

  - name: a condition fires for as long as it lasts
    interval: 1m
    input_series:
      - series: hermes_findings_open{hermes_instance="bad",hermes_finding_severity="alert"}
        values: 1x60 0x5
      - series: hermes_findings_open{hermes_instance="unsure",hermes_finding_severity="suspect"}
        values: 1x65
    promql_expr_test:
      - expr: count by (hermes_instance) (ALERTS{alertname="HermesOngoingFailure",alertstate="firing"})
        eval_time: 60m
        exp_samples: &bad [{ labels: '{hermes_instance="bad"}', value: 1 }]
    alert_rule_test:
      - { alertname: HermesOngoingFailure, eval_time: 62m }

  - name: most calls of a tool fail, and there are enough to tell
    interval: 1m
    input_series:
      - { series: 'hermes_tool_calls_total{hermes_instance="bad",hermes_status="error"}', values: 0+2x20 }
      - { series: 'hermes_tool_calls_total{hermes_instance="bad",hermes_status="ok"}', values: 0+1x20 }
      - { series: 'hermes_tool_calls_total{hermes_instance="some",hermes_status="error"}', values: 0+1x20 }
      - { series: 'hermes_tool_calls_total{hermes_instance="some",hermes_status="ok"}', values: 0+2x20 }
      - { series: 'hermes_tool_calls_total{hermes_instance="few",hermes_status="error"}', values: 0x10 3x10 }
    promql_expr_test:
      - expr: count by (hermes_instance) (ALERTS{alertname="HermesToolFailing",alertstate="firing"})
        eval_time: 20m
        exp_samples: *bad

  - name: most calls to a model fail, and there are enough to tell
    interval: 1m
    input_series:
      - { series: 'hermes_model_calls_total{hermes_instance="bad",hermes_status="error"}', values: 0x10 6x10 }
      - { series: 'hermes_model_calls_total{hermes_instance="retries",hermes_status="error"}', values: 0+1x20 }
      - { series: 'hermes_model_calls_total{hermes_instance="retries",hermes_status="ok"}', values: 0+2x20 }
      - { series: 'hermes_model_calls_total{hermes_instance="few",hermes_status="error"}', values: 0x10 3x10 }
    promql_expr_test:
      - expr: count by (hermes_instance) (ALERTS{alertname="HermesModelFailing",alertstate="firing"})
        eval_time: 20m
        exp_samples: *bad

  - name: a tool has become slow, unlike one that always was and one that is still quick
    interval: 1m
    input_series:
      - { series: 'hermes_tool_duration_seconds_bucket{hermes_instance="bad",le="1.0"}', values: 0+2x60 120x14 }
      - { series: 'hermes_tool_duration_seconds_bucket{hermes_instance="bad",le="30.0"}', values: 0+2x75 }
      - { series: 'hermes_tool_duration_seconds_bucket{hermes_instance="bad",le="+Inf"}', values: 0+2x75 }
      - { series: 'hermes_tool_duration_seconds_count{hermes_instance="bad"}', values: 0+2x75 }
      - { series: 'hermes_tool_duration_seconds_bucket{hermes_instance="always",le="30.0"}', values: 0+2x75 }
      - { series: 'hermes_tool_duration_seconds_bucket{hermes_instance="always",le="+Inf"}', values: 0+2x75 }
      - { series: 'hermes_tool_duration_seconds_count{hermes_instance="always"}', values: 0+2x75 }
      - { series: 'hermes_tool_duration_seconds_bucket{hermes_instance="quick",le="0.1"}', values: 0+2x60 120x14 }
      - { series: 'hermes_tool_duration_seconds_bucket{hermes_instance="quick",le="1.0"}', values: 0+2x75 }
      - { series: 'hermes_tool_duration_seconds_bucket{hermes_instance="quick",le="+Inf"}', values: 0+2x75 }
      - { series: 'hermes_tool_duration_seconds_count{hermes_instance="quick"}', values: 0+2x75 }
    promql_expr_test:
      - expr: count by (hermes_instance) (ALERTS{alertname="HermesToolSlow",alertstate="firing"})
        eval_time: 75m
        exp_samples: *bad
    alert_rule_test:
      - { alertname: HermesToolSlow, eval_time: 60m }

  - name: one sidecar of a fleet vanishes, while another only restarts
    interval: 1m
    input_series:
      - { series: 'hermes_sidecar_heartbeat_timestamp_seconds{hermes_instance="bad"}', values: 0+60x5 stale }
      - { series: 'hermes_sidecar_heartbeat_timestamp_seconds{hermes_instance="back"}', values: 0+60x5 stale _ 480+60x60 }
    promql_expr_test:
      - expr: &quiet count by (hermes_instance) (ALERTS{alertname="HermesSidecarQuiet",alertstate="firing"})
        eval_time: 13m
        exp_samples: *bad
      - { expr: *quiet, eval_time: 60m, exp_samples: *bad }
    alert_rule_test:
      - { alertname: HermesSidecarQuiet, eval_time: 10m }

  - name: a sidecar answers, but its loop is stuck
    interval: 1m
    input_series:
      - { series: 'hermes_sidecar_heartbeat_timestamp_seconds{hermes_instance="bad"}', values: 0x10 }
    promql_expr_test:
      - { expr: *quiet, eval_time: 8m, exp_samples: *bad }

  - name: no sidecar has ever been scraped
    interval: 1m
    promql_expr_test:
      - { expr: *quiet, eval_time: 2m, exp_samples: [{ labels: "{}", value: 1 }] }

  - name: reading is paused for more than a moment
    interval: 1m
    input_series:
      - { series: 'hermes_sidecar_paused{hermes_instance="bad"}', values: 0 0 1 1 1 }
      - { series: 'hermes_sidecar_paused{hermes_instance="moment"}', values: 0 0 0 0 1 }
    promql_expr_test:
      - expr: count by (hermes_instance) (ALERTS{alertname="HermesSidecarPaused",alertstate="firing"})
        eval_time: 4m
        exp_samples: *bad

  - name: reading is behind, and not because of history
    interval: 1m
    input_series:
      - { series: 'hermes_sidecar_source_lag_seconds{hermes_instance="bad"}', values: 400x12 }
      - { series: 'hermes_sidecar_catching_up{hermes_instance="bad"}', values: 0x12 }
      - { series: 'hermes_sidecar_source_lag_seconds{hermes_instance="new"}', values: 900000x12 }
      - { series: 'hermes_sidecar_catching_up{hermes_instance="new"}', values: 1x12 }
      - { series: 'hermes_sidecar_source_lag_seconds{hermes_instance="busy"}', values: 20x12 }
      - { series: 'hermes_sidecar_catching_up{hermes_instance="busy"}', values: 0x12 }
    promql_expr_test:
      - expr: count by (hermes_instance) (ALERTS{alertname="HermesSidecarBehind",alertstate="firing"})
        eval_time: 11m
        exp_samples: *bad

  - name: a destination stays down
    interval: 1m
    input_series:
      - { series: 'hermes_sidecar_destination_failing{hermes_instance="bad"}', values: 1x12 }
      - { series: 'hermes_sidecar_destination_failing{hermes_instance="restarted"}', values: 0x7 1x4 }
    promql_expr_test:
      - expr: count by (hermes_instance) (ALERTS{alertname="HermesDeliveryFailing",alertstate="firing"})
        eval_time: 11m
        exp_samples: *bad

  - name: an alert stays open, while another is acknowledged in time
    interval: 1m
    input_series:
      - { series: 'hermes_incidents_open{hermes_instance="bad",hermes_finding_severity="alert"}', values: 1x32 }
      - { series: 'hermes_incidents_open{hermes_instance="seen",hermes_finding_severity="alert"}', values: 1x20 0x11 }
      - { series: 'hermes_incidents_open{hermes_instance="unsure",hermes_finding_severity="suspect"}', values: 1x32 }
    promql_expr_test:
      - expr: count by (hermes_instance) (ALERTS{alertname="HermesIncidentUnattended",alertstate="firing"})
        eval_time: 31m
        exp_samples: *bad

  - name: a check keeps failing, unlike one that is stopped on purpose or not yet known
    interval: 1m
    input_series:
      - { series: 'hermes_check_state{hermes_instance="bad",hermes_check_type="job"}', values: 4x7 }
      - { series: 'hermes_check_state{hermes_instance="moment",hermes_check_type="job"}', values: 0x4 4x2 }
      - { series: 'hermes_check_state{hermes_instance="stopped",hermes_check_type="gateway"}', values: 2x7 }
      - { series: 'hermes_check_state{hermes_instance="new",hermes_check_type="job"}', values: 3x7 }
    promql_expr_test:
      - expr: count by (hermes_instance) (ALERTS{alertname="HermesCheckFailing",alertstate="firing"})
        eval_time: 6m
        exp_samples: *bad

  - name: the sidecar cannot see, unlike one whose job has not yet run
    interval: 1m
    input_series:
      - { series: 'hermes_check_state{hermes_instance="bad",hermes_check_type="source"}', values: 3x17 }
      - { series: 'hermes_check_state{hermes_instance="starting",hermes_check_type="source"}', values: 3x4 0x12 }
      - { series: 'hermes_check_state{hermes_instance="new",hermes_check_type="job"}', values: 3x17 }
    promql_expr_test:
      - expr: count by (hermes_instance) (ALERTS{alertname="HermesStatusUnknown",alertstate="firing"})
        eval_time: 16m
        exp_samples: *bad

  - name: waits are long, and it is not just one
    interval: 1m
    input_series:
      - { series: 'hermes_wait_duration_seconds_sum{hermes_instance="bad"}', values: 0+300x30 }
      - { series: 'hermes_wait_duration_seconds_count{hermes_instance="bad"}', values: 0+1x30 }
      - { series: 'hermes_wait_duration_seconds_sum{hermes_instance="short"}', values: 0+20x30 }
      - { series: 'hermes_wait_duration_seconds_count{hermes_instance="short"}', values: 0+1x30 }
      - { series: 'hermes_wait_duration_seconds_sum{hermes_instance="once"}', values: 0x15 900x14 }
      - { series: 'hermes_wait_duration_seconds_count{hermes_instance="once"}', values: 0x15 1x14 }
    promql_expr_test:
      - expr: count by (hermes_instance) (ALERTS{alertname="HermesLongWaits",alertstate="firing"})
        eval_time: 30m
        exp_samples: *bad

  - name: the cache stops hitting, unlike one that goes on, one that never did, and one little used
    interval: 1m
    input_series:
      - { series: 'hermes_model_tokens_total{hermes_instance="bad",gen_ai_token_type="input"}', values: 0+20000x120 }
      - { series: 'hermes_model_cached_tokens_total{hermes_instance="bad"}', values: 0+16000x58 }
      - { series: 'hermes_model_tokens_total{hermes_instance="well",gen_ai_token_type="input"}', values: 0+20000x120 }
      - { series: 'hermes_model_cached_tokens_total{hermes_instance="well"}', values: 0+16000x120 }
      - { series: 'hermes_model_tokens_total{hermes_instance="never",gen_ai_token_type="input"}', values: 0+20000x120 }
      - { series: 'hermes_model_tokens_total{hermes_instance="little",gen_ai_token_type="input"}', values: 0+1000x120 }
      - { series: 'hermes_model_cached_tokens_total{hermes_instance="little"}', values: 0+800x58 }
    promql_expr_test:
      - expr: count by (hermes_instance) (ALERTS{alertname="HermesCacheLost",alertstate="firing"})
        eval_time: 120m
        exp_samples: *bad
