# Prometheus alert rules for a game that registers metrics.NewCollector, and
# backup.Schedule.Collector. The thresholds suit the default settings.
groups:
  - name: savepoint
    rules:
      - alert: SavepointNotSaving
        expr: savepoint_healthy == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot save"
          description: Its admin pages and Health name the cause. Do not restart it, which would lose the changes that it is keeping.

      - alert: SavepointProgressAtRisk
        expr: savepoint_oldest_unsaved_seconds > 60 # six times Profiles.Autosave
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A crash of {{ $labels.instance }} would lose {{ $value | humanizeDuration }} of play"

      - alert: SavepointStorageFull
        expr: increase(savepoint_save_failures_total{cause="low_storage"}[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "The storage of {{ $labels.instance }} is full"
          description: Saves go on by themselves once there is room.

      - alert: SavepointSavesFailing
        expr: increase(savepoint_save_failures_total{cause=~"storage_failed|invalid_input"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Saves on {{ $labels.instance }} keep failing, with {{ $labels.cause }}"

      - alert: SavepointSavesSlow
        expr: histogram_quantile(0.99, rate(savepoint_commit_duration_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One save in a hundred on {{ $labels.instance }} takes {{ $value | humanizeDuration }}"

      - alert: SavepointProgressDropped
        expr: increase(savepoint_records_lost_total[15m]) + increase(savepoint_records_reverted_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has dropped unsaved progress"
          description: It was out of touch for longer than its lease, or the database went back in time. Its log names the records.

      - alert: SavepointActorPanicked
        expr: increase(savepoint_actor_restarts_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "An actor on {{ $labels.instance }} has panicked"
          description: The step was undone and tried again. The log has the stack.

      - alert: SavepointBackupOld
        expr: min by (job) (savepoint_backup_age_seconds) > 3 * 3600 # three times backup.Options.Every
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} has had no whole backup for three hours"

      - alert: SavepointBackupsFailing
        expr: increase(savepoint_backup_failures_total[15m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "Backups from {{ $labels.instance }} keep failing"
          description: Its log has the cause.
