openapi: 3.1.0
info:
  title: hermes-otel
  version: "1"
  description: >-
    What a sidecar knows of the Hermes that it follows. Fields may be added; none will be renamed or
    removed. A time is in Unix seconds. What is not known is null, never zero.
servers: [{ url: "http://127.0.0.1:9470" }]
security: [{}, { token: [] }]

paths:
  /api/v1/status:
    get:
      operationId: getStatus
      summary: Whether everything is healthy now
      parameters: &owner
        - &instance { $ref: "#/components/parameters/instance" }
        - &profile { $ref: "#/components/parameters/profile" }
      responses:
        "200":
          description: Every check, the worst first. The HTTP status is 200 whatever the state.
          content: { application/json: { schema: { $ref: "#/components/schemas/Status" } } }
        default: &error { $ref: "#/components/responses/Error" }

  /api/v1/jobs:
    get:
      operationId: listJobs
      summary: The cron jobs, with their latest runs
      parameters: *owner
      responses:
        "200":
          description: The checks of type `job`.
          content: { application/json: { schema: { $ref: "#/components/schemas/Jobs" } } }
        default: *error

  /api/v1/incidents:
    get:
      operationId: listIncidents
      summary: The incidents that lasted into the range
      parameters:
        - &since { $ref: "#/components/parameters/since" }
        - &until { $ref: "#/components/parameters/until" }
        - *instance
        - *profile
        - &limit { $ref: "#/components/parameters/limit" }
        - &offset { $ref: "#/components/parameters/offset" }
        - { name: state, in: query, schema: { $ref: "#/components/schemas/IncidentState" } }
        - &kind { name: kind, in: query, description: "A kind of finding, such as `cron_failed`.", schema: { type: string } }
        - &severity { name: severity, in: query, schema: { $ref: "#/components/schemas/Severity" } }
        - { name: current, in: query, description: "Open, and going on or seen within a day.", schema: { type: boolean } }
      responses:
        "200":
          description: The current ones first, by severity; then the newest.
          content: { application/json: { schema: { $ref: "#/components/schemas/IncidentPage" } } }
        default: *error

  /api/v1/incidents/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: string } }]
    get:
      operationId: getIncident
      summary: One incident, and a page of its findings
      parameters: [*limit, *offset]
      responses:
        "200":
          description: The newest findings first.
          content: { application/json: { schema: { $ref: "#/components/schemas/IncidentDetail" } } }
        default: *error
    post:
      operationId: judgeIncident
      summary: Record a person's verdict
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [state]
              additionalProperties: false
              properties:
                state: { description: "`open` takes a verdict back.", enum: [acknowledged, resolved, false_alarm, open] }
      responses:
        "200":
          description: The incident after the verdict.
          content: { application/json: { schema: { $ref: "#/components/schemas/JudgedIncident" } } }
        default: *error

  /api/v1/findings:
    get:
      operationId: listFindings
      summary: Silent failures, with their evidence
      parameters:
        - *since
        - *until
        - *instance
        - *profile
        - *limit
        - *offset
        - *kind
        - *severity
        - { name: layer, in: query, schema: { $ref: "#/components/schemas/Layer" } }
        - { name: model, in: query, schema: { type: string } }
        - { name: session, in: query, description: "A session id, or a part of one.", schema: { type: string } }
        - { name: state, in: query, schema: { enum: [open, resolved] } }
      responses:
        "200":
          description: Conditions that still last first, then the newest.
          content: { application/json: { schema: { $ref: "#/components/schemas/FindingPage" } } }
        default: *error

  /api/v1/tools:
    get:
      operationId: listTools
      summary: Each tool's calls, errors and latency
      parameters: [*since, *until, *instance, *profile, *limit, *offset]
      responses:
        "200":
          description: The busiest first, over the calls that ended in the range.
          content: { application/json: { schema: { $ref: "#/components/schemas/ToolPage" } } }
        default: *error

  /api/v1/stats:
    get:
      operationId: listStats
      summary: Counts, latency, tokens and cost, by any grouping
      parameters:
        - *since
        - *until
        - *instance
        - *profile
        - *limit
        - *offset
        - { name: by, in: query, schema: { $ref: "#/components/schemas/Grouping", default: tool } }
        - { name: tz, in: query, description: "The zone of days, such as `Europe/Berlin`.", schema: { type: string } }
      responses:
        "200":
          description: Days and sessions are in the order of time; the rest have the busiest first.
          content: { application/json: { schema: { $ref: "#/components/schemas/StatsPage" } } }
        default: *error

  /api/v1/models:
    get:
      operationId: listModels
      summary: Models side by side, or releases of Hermes
      parameters:
        - *since
        - *until
        - *instance
        - *profile
        - *limit
        - *offset
        - { name: by, in: query, schema: { enum: [model, version], default: model } }
      responses:
        "200":
          description: The busiest first.
          content: { application/json: { schema: { $ref: "#/components/schemas/ModelPage" } } }
        default: *error

  /api/v1/sessions:
    get:
      operationId: listSessions
      summary: The sessions that began, ended or had a turn in the range
      parameters:
        - *since
        - *until
        - *instance
        - *profile
        - *limit
        - *offset
        - name: q
          in: query
          description: A part of an id, job, platform, model or tool name; or a whole chat id or trace id.
          schema: { type: string }
        - { name: platform, in: query, schema: { type: string } }
        - { name: job, in: query, schema: { type: string } }
        - { name: has, in: query, schema: { enum: [running, errors, findings] } }
        - { name: sort, in: query, schema: { enum: [recent, slowest, cost, tokens, errors], default: recent } }
      responses:
        "200":
          description: A page of them.
          content: { application/json: { schema: { $ref: "#/components/schemas/SessionPage" } } }
        default: *error

  /api/v1/traces/{trace_id}:
    parameters: [{ name: trace_id, in: path, required: true, schema: { type: string } }]
    get:
      operationId: getTrace
      summary: One trace's spans and findings
      parameters:
        - *limit
        - *offset
        - { name: span, in: query, description: "Only the span that has this id, or had it while it ran.", schema: { type: string } }
        - name: capture
          in: query
          description: "`metadata` leaves out the spans' content. It cannot raise the page's own level."
          schema: { enum: [metadata, content] }
      responses:
        "200":
          description: The spans in order of their start.
          content: { application/json: { schema: { $ref: "#/components/schemas/Trace" } } }
        default: *error

  /api/v1/openapi.json:
    get:
      operationId: getDescription
      summary: This description
      responses:
        "200":
          description: An OpenAPI document.
          content: { application/json: { schema: { type: object } } }
        default: *error

components:
  securitySchemes:
    token: { type: http, scheme: bearer, description: "Needed unless the page is on loopback alone and has no token." }

  parameters:
    since:
      name: since
      in: query
      description: "`30m`, `2d`, an ISO time, Unix seconds, `today` or `all`."
      schema: { type: string, default: all }
    until: { name: until, in: query, description: "Written as `since` is, and not included.", schema: { type: string } }
    instance: { name: instance, in: query, schema: { type: string } }
    profile: { name: profile, in: query, schema: { type: string } }
    limit:
      name: limit
      in: query
      description: "Items in a page. The default is 100, and 1000 for a trace."
      schema: { type: integer, minimum: 1, maximum: 1000 }
    offset: { name: offset, in: query, schema: { type: integer, minimum: 0, default: 0 } }

  responses:
    Error:
      description: >-
        400, a bad or unknown parameter. 401, no token or a wrong one. 403, a foreign Host or Origin.
        404, no such trace or incident. 413 or 415, a body that is too long or not JSON.
        503, the store cannot be read.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties: { error: { type: string, description: The cause and the remedy. } }

  schemas:
    Severity: { enum: [notice, suspect, alert] }
    Layer: { enum: [environment, harness, model] }
    CheckState: { enum: [ok, paused, stopped, unknown, failing] }
    IncidentState: { enum: [open, acknowledged, resolved, false_alarm, ignored] }
    Timing: { enum: [measured, inferred, unknown] }
    Grouping: { enum: [tool, command, model, platform, job, session, chat, day, instance, profile, version] }

    Page:
      type: object
      required: [schema, total, next_offset]
      properties:
        schema: &schema { const: 1 }
        total: &count { type: integer, minimum: 0 }
        next_offset: { type: [integer, "null"], description: Null on the last page. }

    Status:
      type: object
      required: [schema, ts, state, summary, checks]
      properties:
        schema: *schema
        ts: &number { type: number }
        state:
          description: "`failing` if any check is; else `unknown` if a source is; else `stopped` if a gateway is."
          enum: [ok, stopped, unknown, failing]
        summary: &text { type: string }
        checks: &checks { type: array, items: { $ref: "#/components/schemas/Check" } }

    Jobs:
      type: object
      required: [schema, ts, jobs]
      properties: { schema: *schema, ts: *number, jobs: *checks }

    Check:
      type: object
      required: [type, name, instance, profile, state, summary, since_ts, last_ok_ts, cause, incident_id,
        incident_state, job_id, last_run_ts, next_run_ts, duration_ms, runs]
      properties:
        type: { enum: [source, gateway, storage, platform, provider, job, tasks, mcp, agent] }
        name: *text
        instance: *text
        profile: *text
        state: { $ref: "#/components/schemas/CheckState" }
        summary: *text
        since_ts: &number_or_null { type: [number, "null"] }
        last_ok_ts: *number_or_null
        cause: { type: [string, "null"], description: "The kind of finding behind a state other than `ok`." }
        incident_id: &text_or_null { type: [string, "null"] }
        incident_state: *text_or_null
        job_id: *text_or_null
        last_run_ts: *number_or_null
        next_run_ts: *number_or_null
        duration_ms: { type: [number, "null"], description: Of a job's last run. }
        runs:
          description: A job's latest runs, the oldest first.
          type: array
          items:
            type: object
            required: [start_ts, end_ts, duration_ms, outcome, exit_code]
            properties:
              start_ts: *number_or_null
              end_ts: *number
              duration_ms: *number_or_null
              outcome: { enum: [ok, failed, undelivered, unknown] }
              exit_code: &integer_or_null { type: [integer, "null"] }

    IncidentPage:
      allOf: &page [{ $ref: "#/components/schemas/Page" }]
      description: "`states` and `kinds` count all in the range, whatever the filters."
      required: [states, kinds, incidents]
      properties:
        states: &counts { type: object, additionalProperties: *count }
        kinds:
          type: object
          additionalProperties:
            type: object
            required: [incidents, false_alarms]
            properties: { incidents: *count, false_alarms: *count }
        incidents: { type: array, items: &incident { $ref: "#/components/schemas/Incident" } }

    IncidentDetail:
      allOf: *page
      required: [incident, findings]
      properties:
        incident: *incident
        findings: &findings { type: array, items: { $ref: "#/components/schemas/Finding" } }

    JudgedIncident:
      type: object
      required: [schema, incident]
      properties: { schema: *schema, incident: *incident }

    Failure:
      description: What a finding says, and an incident takes from its cause.
      type: object
      required: [id, kind, severity, layer, instance, profile, summary, next_step, subject, job_id, job_name,
        session_id, trace_id, span_id, resolved_ts]
      properties:
        id: *text
        kind: *text
        severity: { $ref: "#/components/schemas/Severity" }
        layer: { $ref: "#/components/schemas/Layer" }
        instance: *text
        profile: *text
        summary: *text
        next_step: *text
        subject: { type: [string, "null"], description: "The platform, MCP server, tool or model that it is about." }
        job_id: *text_or_null
        job_name: *text_or_null
        session_id: *text_or_null
        trace_id: *text_or_null
        span_id: *text_or_null
        resolved_ts: *number_or_null

    Incident:
      description: One cause, its repeats and its consequences.
      allOf: &failure [{ $ref: "#/components/schemas/Failure" }]
      required: [state, current, ongoing, count, consequences, first_ts, last_ts, opened_ts, resolution, verdict_ts]
      properties:
        state: { $ref: "#/components/schemas/IncidentState" }
        current: { type: boolean, description: "Open, and going on or seen within a day." }
        ongoing: { type: boolean, description: A condition in it still lasts. }
        count: { type: integer, description: Of its findings. }
        consequences: *counts
        first_ts: *number
        last_ts: *number
        opened_ts: { type: number, description: "When it last opened: at first, or by a recurrence." }
        resolution: *text_or_null
        verdict_ts: *number_or_null

    FindingPage:
      allOf: *page
      required: [kinds, findings]
      properties: { kinds: *counts, findings: *findings }

    Finding:
      allOf: *failure
      required: [schema, ts, evidence, model, chat, cause_id, incident_id, condition]
      properties:
        schema: *schema
        ts: *number
        evidence: &texts { type: array, items: *text }
        model: *text_or_null
        chat: &pseudonym { type: [string, "null"], description: The chat's pseudonym. }
        cause_id: { type: [string, "null"], description: The finding that this is a consequence of. }
        incident_id: *text_or_null
        condition: { type: boolean, description: "It lasts until `resolved_ts`. Any other finding is an event." }

    Calls:
      description: Percentiles are exact, of measured durations alone, and without waits for approval.
      type: object
      required: [calls, errors, error_rate, measured, unmeasured, p50_ms, p95_ms, p99_ms, max_ms]
      properties:
        calls: *count
        errors: *count
        error_rate: *number_or_null
        measured: *count
        unmeasured: *count
        p50_ms: *number_or_null
        p95_ms: *number_or_null
        p99_ms: *number_or_null
        max_ms: *number_or_null

    Spend:
      type: object
      properties:
        input_tokens: { type: [integer, "null"], description: Cached tokens included. }
        cached_tokens: *integer_or_null
        output_tokens: *integer_or_null
        cost_usd: { type: [number, "null"], description: "As far as it is known: see `unpriced_tokens`." }
        cost_sources:
          type: object
          properties: { hermes: *number, settings: *number, price_list: *number }
        cache_saving_usd: *number_or_null
        unpriced_tokens: *count
        turns_with_tokens: *count
        priced_turns: *count

    TimeSplit:
      description: The four parts add up to the duration of the turns whose split is known.
      type: object
      properties:
        split_turns: { type: integer, description: How many turns are summed. Absent for a single turn. }
        model_ms: *integer_or_null
        tool_ms: *integer_or_null
        wait_ms: *integer_or_null
        overhead_ms: *integer_or_null

    ToolPage:
      allOf: *page
      required: [tools]
      properties:
        tools:
          type: array
          items:
            allOf: [&calls { $ref: "#/components/schemas/Calls" }]
            required: [tool]
            properties: { tool: *text }

    StatsPage:
      allOf: *page
      required: [by, rows]
      properties:
        by: { $ref: "#/components/schemas/Grouping" }
        rows: { type: array, items: { $ref: "#/components/schemas/StatsRow" } }

    StatsRow:
      description: >-
        The field that `by` names says what the row is about. Tools have no tokens or cost, and only
        turns have a time split.
      allOf: [*calls, &spend { $ref: "#/components/schemas/Spend" }, &split { $ref: "#/components/schemas/TimeSplit" }]
      required: [schema, kind]
      properties:
        schema: *schema
        kind: { description: What is counted and timed., enum: [tool, llm, turn, cron] }
        unpriced_sessions: *count
        tool: *text_or_null
        command: *text_or_null
        model: *text_or_null
        platform: *text_or_null
        job: *text_or_null
        session: *text_or_null
        chat: *pseudonym
        day: *text_or_null
        instance: *text_or_null
        profile: *text_or_null
        version: *text_or_null

    ModelPage:
      allOf: *page
      required: [models, unattributed_findings]
      properties:
        models: { type: array, items: { $ref: "#/components/schemas/Model" } }
        unattributed_findings: *count

    Model:
      description: "It has `model`, or else `version` and `time`. A turn counts for each model that was called in it."
      allOf: [*spend]
      required: [calls, turns, tool_calls, redundant_calls, answers_with_tool_call, text_with_tool_call, findings]
      properties:
        model: *text
        version: *text
        calls: *calls
        turns: *calls
        time: *split
        tool_calls: *count
        redundant_calls: *count
        answers_with_tool_call: *count
        text_with_tool_call: *count
        findings: { description: "By layer, then by kind.", type: object, additionalProperties: *counts }

    SessionPage:
      allOf: *page
      required: [sessions, platforms]
      properties:
        sessions: { type: array, items: { $ref: "#/components/schemas/Session" } }
        platforms: *texts

    Session:
      description: "`active_ts` and `slowest_turn` are within the range. Counts and totals are of the whole session."
      type: object
      required: [session_id, instance, profile, parent_id, platform, job, chat, model, prompt, start_ts, end_ts,
        active_ts, slowest_turn, running, turns, tool_calls, errors, findings, input_tokens, output_tokens, cost_usd]
      properties:
        session_id: *text
        instance: *text
        profile: *text
        parent_id: *text_or_null
        platform: *text_or_null
        job: *text_or_null
        chat: *pseudonym
        model: { type: [string, "null"], description: The latest that was called. }
        prompt: { type: [string, "null"], description: Its first words. Null unless content is shown. }
        start_ts: *number
        end_ts: { type: number, description: The present while it runs. }
        active_ts: *number
        slowest_turn: { oneOf: [&interval { $ref: "#/components/schemas/Interval" }, { type: "null" }] }
        running: { type: boolean }
        turns: *count
        tool_calls: *count
        errors: { type: integer, description: Failed spans of any kind. }
        findings: *count
        input_tokens: *integer_or_null
        output_tokens: *integer_or_null
        cost_usd: *number_or_null

    Trace:
      allOf: *page
      required: [trace_id, span_offset, spans, time_by_turn, findings]
      properties:
        trace_id: { type: string, description: "A subagent's first trace id leads to the trace that it joined." }
        span_offset: { type: [integer, "null"], description: "The place in the trace of the `span` that was asked for." }
        spans: { type: array, items: { $ref: "#/components/schemas/Span" } }
        time_by_turn: { description: By span id., type: object, additionalProperties: *split }
        findings: *findings

    Interval:
      description: A span's ids and times.
      type: object
      required: [trace_id, span_id, start_ts, end_ts, duration_ms, timing, running]
      properties:
        trace_id: *text
        span_id: *text
        start_ts: *number
        end_ts: *number
        duration_ms: *number_or_null
        timing: { $ref: "#/components/schemas/Timing" }
        running: { type: boolean, description: "A span that is `unfinished` and not running never ended." }

    Span:
      allOf: [*interval]
      required: [schema, parent_id, kind, name, session_id, profile, status, attributes]
      properties:
        schema: *schema
        parent_id: *text_or_null
        kind: { enum: [turn, llm, tool, wait, compression, message, cron, task, connection] }
        name: *text
        session_id: *text_or_null
        profile: *text
        status: { enum: [ok, error, cancelled, unfinished] }
        attributes:
          type: object
          additionalProperties: { type: [string, number, boolean, array], items: *text }
