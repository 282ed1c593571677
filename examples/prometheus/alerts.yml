---
# For a drift run every hour. "for: 90m" waits until a second run has seen the same.
groups:
  - name: railwright
    rules:
      - alert: RailwrightFault
        expr: railwright_findings{status="fault"} > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.check }} has {{ $value }} faults that a person must fix"
      - alert: RailwrightDrift
        expr: railwright_findings{status="drift"} > 0
        for: 90m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.check }} differs from the inventory in {{ $value }} places; run railwright plan"
      - alert: RailwrightUnknown
        expr: railwright_findings{status="unknown"} > 0
        for: 90m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.check }} could not be read in {{ $value }} places"
      - alert: RailwrightStale
        expr: time() - railwright_last_run_timestamp_seconds{kind="drift"} > 3 * 3600
        labels:
          severity: warning
        annotations:
          summary: "The last drift result is {{ $value | humanizeDuration }} old"
      - alert: RailwrightAbsent
        expr: absent(railwright_last_run_timestamp_seconds{kind="drift"})
        for: 3h
        labels:
          severity: warning
        annotations:
          summary: No drift result reaches Prometheus
