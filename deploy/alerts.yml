# Prometheus rules, for a scrape job named specwarrant.
groups:
  - name: specwarrant
    rules:
      - alert: SpecwarrantDown
        expr: absent(up{job="specwarrant"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No server answers, so no check is posted and no green is taken away.

      # The queue's figures are read from the database at each scrape.
      - alert: SpecwarrantDatabaseDown
        expr: up{job="specwarrant"} == 1 unless on (job, instance) specwarrant_queue_depth
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read its database."

      - alert: SpecwarrantDatabaseUnwritable
        expr: specwarrant_database_writable == 0 and on (job, instance) specwarrant_queue_depth
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to its database, so no green is taken away. Check that the disk has room."

      - alert: SpecwarrantChecksLate
        expr: max(specwarrant_queue_age_seconds{kind=~"pull|group"}) > 300
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: An event has waited over five minutes for its check. The log names the pull request.

      - alert: SpecwarrantBackgroundWorkLate
        expr: max by (kind) (specwarrant_queue_age_seconds{kind!~"pull|group"}) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.kind }} job has not succeeded for fifteen minutes. The log gives the cause."

      - alert: SpecwarrantWebhooksRefused
        expr: sum by (code) (rate(specwarrant_webhook_seconds_count{code!="202"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Webhooks get {{ $labels.code }}. For 401 check the secret, and for 503 the database."

      - alert: SpecwarrantGitHubFailing
        expr: >-
          sum(rate(specwarrant_github_calls_total{status=~"error|401|5.."}[5m]))
          / sum(rate(specwarrant_github_calls_total[5m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of the calls to GitHub fail. Check its status, the App's key and the clock.

      - alert: SpecwarrantBudgetLow
        expr: max by (installation, api) (specwarrant_github_budget_remaining) < 500
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Installation {{ $labels.installation }} has nearly spent its hourly {{ $labels.api }} budget."

      - alert: SpecwarrantWritesLow
        expr: min by (installation) (specwarrant_github_writes_remaining_ratio) < 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Installation {{ $labels.installation }} has nearly spent its hourly writes. Soon only taking greens away goes on."
