rule_files: [../alerts.yml]
evaluation_interval: 1m
tests:
  - name: every alert fires for a server in trouble, and none for a sound one
    interval: 1m
    input_series:
      - {series: 'savepoint_healthy{job="bad"}', values: 0x30}
      - {series: 'savepoint_healthy{job="good"}', values: 1x30}
      - {series: 'savepoint_oldest_unsaved_seconds{job="bad"}', values: 0+60x30}
      - {series: 'savepoint_oldest_unsaved_seconds{job="good"}', values: 10x30}
      - {series: 'savepoint_save_failures_total{job="bad",cause="low_storage"}', values: 0+1x30}
      - {series: 'savepoint_save_failures_total{job="bad",cause="storage_failed"}', values: 0+1x30}
      - {series: 'savepoint_save_failures_total{job="good",cause="storage_failed"}', values: 0x26 1x3}
      - {series: 'savepoint_save_failures_total{job="good",cause="taken_over"}', values: 0+1x30}
      - {series: 'savepoint_commit_duration_seconds_bucket{job="bad",le="0.1"}', values: 0+90x30}
      - {series: 'savepoint_commit_duration_seconds_bucket{job="bad",le="5"}', values: 0+100x30}
      - {series: 'savepoint_commit_duration_seconds_bucket{job="bad",le="+Inf"}', values: 0+100x30}
      - {series: 'savepoint_commit_duration_seconds_bucket{job="good",le="0.1"}', values: 0+100x30}
      - {series: 'savepoint_commit_duration_seconds_bucket{job="good",le="+Inf"}', values: 0+100x30}
      - {series: 'savepoint_records_lost_total{job="bad"}', values: 0x30}
      - {series: 'savepoint_records_reverted_total{job="bad"}', values: 0x25 2x4}
      - {series: 'savepoint_records_lost_total{job="good"}', values: 3x30}
      - {series: 'savepoint_records_reverted_total{job="good"}', values: 3x30}
      - {series: 'savepoint_actor_restarts_total{job="bad"}', values: 0x25 1x4}
      - {series: 'savepoint_actor_restarts_total{job="good"}', values: 0x30}
      - {series: 'savepoint_backup_age_seconds{job="bad"}', values: 11000+60x30}
      - {series: 'savepoint_backup_age_seconds{job="good",instance="a"}', values: 0+60x30}
      - {series: 'savepoint_backup_age_seconds{job="good",instance="b"}', values: 11000+60x30}
      - {series: 'savepoint_backup_failures_total{job="bad"}', values: 0+1x30}
      - {series: 'savepoint_backup_failures_total{job="good"}', values: 0x25 1x4}
    promql_expr_test:
      - expr: count by (job) (count by (job, alertname) (ALERTS{alertstate="firing"}))
        eval_time: 30m
        exp_samples:
          - {labels: '{job="bad"}', value: 9}
