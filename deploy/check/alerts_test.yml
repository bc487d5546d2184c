rule_files: [../alerts.yml]

tests:
  - name: a healthy fleet with one replica down raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="specwarrant",instance="a"}', values: 1+0x30}
      - {series: 'up{job="specwarrant",instance="b"}', values: 0+0x30}
      - {series: 'specwarrant_queue_depth{job="specwarrant",instance="a",kind="pull",state="queued"}', values: 3+0x30}
      - {series: 'specwarrant_database_writable{job="specwarrant",instance="a"}', values: 1+0x30}
      - {series: 'specwarrant_queue_age_seconds{kind="pull"}', values: 2+0x30}
      - {series: 'specwarrant_queue_age_seconds{kind="judge"}', values: 400+0x30}
      - {series: 'specwarrant_webhook_seconds_count{code="202"}', values: 0+50x30}
      - {series: 'specwarrant_webhook_seconds_count{code="401"}', values: 7+0x30}
      - {series: 'specwarrant_github_calls_total{api="rest",status="200"}', values: 0+100x30}
      - {series: 'specwarrant_github_calls_total{api="rest",status="502"}', values: 0+1x30}
      - {series: 'specwarrant_github_budget_remaining{installation="1",api="rest"}', values: 4000+0x30}
      - {series: 'specwarrant_github_writes_remaining_ratio{installation="1"}', values: 0.5+0x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 25m, exp_samples: []}

  - name: no server
    interval: 1m
    input_series:
      - {series: 'up{job="specwarrant",instance="a"}', values: 0+0x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="SpecwarrantDown"}', value: 1}

  - name: a full disk
    interval: 1m
    input_series:
      - {series: 'up{job="specwarrant",instance="a"}', values: 1+0x30}
      - {series: 'specwarrant_queue_depth{job="specwarrant",instance="a",kind="pull",state="queued"}', values: 0+0x30}
      - {series: 'specwarrant_database_writable{job="specwarrant",instance="a"}', values: 0+0x30}
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="SpecwarrantDatabaseUnwritable",severity="critical"}', value: 1}

  - name: each other fault raises its alert
    interval: 1m
    input_series:
      - {series: 'up{job="specwarrant",instance="a"}', values: 1+0x30}
      - {series: 'specwarrant_queue_age_seconds{kind="group"}', values: 0+60x30}
      - {series: 'specwarrant_queue_age_seconds{kind="sweep"}', values: 0+60x30}
      - {series: 'specwarrant_webhook_seconds_count{code="401"}', values: 0+5x30}
      - {series: 'specwarrant_github_calls_total{api="rest",status="200"}', values: 0+10x30}
      - {series: 'specwarrant_github_calls_total{api="rest",status="error"}', values: 0+10x30}
      - {series: 'specwarrant_github_budget_remaining{installation="1",api="rest"}', values: 90+0x30}
      - {series: 'specwarrant_github_writes_remaining_ratio{installation="1"}', values: 0.06+0x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="SpecwarrantDatabaseDown"}', value: 1}
          - {labels: '{alertname="SpecwarrantChecksLate"}', value: 1}
          - {labels: '{alertname="SpecwarrantBackgroundWorkLate"}', value: 1}
          - {labels: '{alertname="SpecwarrantWebhooksRefused"}', value: 1}
          - {labels: '{alertname="SpecwarrantGitHubFailing"}', value: 1}
          - {labels: '{alertname="SpecwarrantBudgetLow"}', value: 1}
          - {labels: '{alertname="SpecwarrantWritesLow"}', value: 1}
