groups:
  - name: sluice-cluster
    rules:
      - alert: SluiceMasterDown
        expr: up{job="sluice-master"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The master at {{ $labels.instance }} does not answer, so no task starts.

      - alert: SluiceNoWorkers
        expr: sum without (state) (sluice_jobs) > 0 and sluice_threads == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Jobs are waiting, and no worker is active.

      - alert: SluiceWorkerCutOff
        expr: sluice_worker_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The worker at {{ $labels.instance }} runs, but does not hear its master.

      - alert: SluiceWorkerDown
        expr: up{job="sluice-worker"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The worker at {{ $labels.instance }} does not answer.

      - alert: SluiceBacklog
        expr: sluice_pending_bytes > 0 and sluice_busy_threads == (sluice_threads > 0)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Every thread has been busy for an hour, and {{ $value | humanize }}B are pending. Add workers.

  - name: sluice-workflows
    rules:
      - alert: SluiceWorkflowFailing
        expr: sluice_workflow_failing == 1
        labels: {severity: warning}
        annotations:
          summary: The last run of {{ $labels.workflow }} failed. The status page says why.

      # For daily workflows. Select yours by the label, or those that ran only once will fire too.
      - alert: SluiceWorkflowStale
        expr: time() - sluice_workflow_last_success_timestamp_seconds > 26 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The workflow {{ $labels.workflow }} has not succeeded in the last 26 hours.

      - alert: SluiceManyRejects
        expr: >-
          sluice_workflow_last_rows_rejected
          / (sluice_workflow_last_rows_rejected + sluice_workflow_last_rows_written) > 0.05
        labels: {severity: warning}
        annotations:
          summary: Of the rows that {{ $labels.workflow }} last wrote, {{ $value | humanizePercentage }} were rejects.
