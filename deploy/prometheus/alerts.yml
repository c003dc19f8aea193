groups:
  - name: unicap
    rules:
      - alert: UnicapUnavailable
        # absent() also covers gateways that service discovery no longer lists.
        expr: absent(unicap_ready == 1)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No gateway can caption. GET /readyz gives the reason.

      - alert: UnicapGatewayDown
        expr: up{job="unicap"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} does not answer. See its log, and whether it ran out of memory."

      - alert: UnicapGatewayNotReady
        expr: unicap_ready == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} runs but cannot caption. GET /readyz gives the reason."

      - alert: UnicapServerErrors
        # unicap_errors_total starts at zero for every code, so the first failures count too.
        expr: >-
          sum(rate(unicap_errors_total{code=~"internal|not_ready|deadline_exceeded"}[5m]))
          / sum(rate(unicap_requests_total[5m])) > 0.01
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Server failures are at {{ $value | humanizePercentage }} of requests. See the gateways' logs.

      - alert: UnicapOverloaded
        expr: >-
          sum(rate(unicap_errors_total{code="queue_full"}[5m]))
          / sum(rate(unicap_requests_total[5m])) > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The queue is full for {{ $value | humanizePercentage }} of requests. Add replicas.

      - alert: UnicapSlow
        # Single images only: a batch or a stream takes as long as its caller makes it.
        # The time of a writer counts too, so with one, raise the bar.
        expr: >-
          histogram_quantile(0.95, sum by (le) (rate(
          unicap_request_seconds_bucket{route=~"/caption|Caption|/v1/chat/completions|/models/{name}"}[5m]))) > 5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: One caption in 20 takes over {{ $value | humanizeDuration }}. The dashboard shows which stage.

      - alert: UnicapTritonDown
        expr: up{job="triton"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Triton at {{ $labels.instance }} does not answer. See its log.
