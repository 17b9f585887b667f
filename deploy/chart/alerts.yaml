# Prometheus rules; docs/operators/monitoring.md says what to do about each. Every web pod serves the same values, hence `max`.
groups:
  - name: tenant-portal
    rules:
      - alert: PortalDown
        expr: absent(portal_queue_depth)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No web process serves metrics.
          description: The web pods or the database are down, or the scraper's token is wrong.
      - alert: PortalWorkersSilent
        expr: max(portal_heartbeat_age_seconds{part="sweep"}) > 120 or (count(portal_queue_depth) unless count(portal_heartbeat_age_seconds{part="sweep"}))
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Nothing is being synced.
          description: Beat, Redis or all workers are down. Edits are saved meanwhile.
      - alert: PortalAccountCheckFailing
        expr: max(portal_heartbeat_age_seconds{part="account check"}) > 300 or min(portal_heartbeat_ok{part="account check"}) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Accounts are not being checked against Keycloak.
          description: Disabled accounts keep their tenants, and admin rights are read-only. Run `tenant-portal doctor`.
      - alert: PortalQueueOld
        expr: max by (kind) (portal_queue_age_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A change to a {{ $labels.kind }} has waited for over 10 minutes.
          description: The Django admin lists what is waiting or failing, with the cause.
      - alert: PortalPassesFailing
        expr: >-
          max by (kind) (rate(portal_passes_total{outcome="failed"}[10m]))
          > max by (kind) (rate(portal_passes_total{outcome="done"}[10m]))
          and max by (kind) (portal_failing_objects) >= 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Most reconciles of a {{ $labels.kind }} fail.
          description: Run `tenant-portal doctor`.
      - alert: PortalSyncSlow
        expr: histogram_quantile(0.5, max by (kind, le) (rate(portal_sync_seconds_bucket[15m]))) > 60
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Half of the changes to a {{ $labels.kind }} take over a minute.
          description: Unless a large import is running, add workers or look at the API server's load.
      - alert: PortalDriftKeepsComing
        expr: max by (kind) (increase(portal_drift_repairs_total[10m])) > 10
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Something keeps changing the objects of a {{ $labels.kind }}.
          description: Another operator may be running. The watcher's log names the objects.
      - alert: PortalBrakeHolds
        expr: max by (action) (portal_held_objects) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The brake holds {{ $value }} that it would {{ $labels.action }}.
          description: Check the list with `tenant-portal brake`, restore what should stay, and release it.
      - alert: PortalStopOverdue
        expr: max(portal_stop_overdue_seconds) > 600
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Pods that exceed a quota are not being stopped.
          description: Their owner's sync is pending or failing, or the cluster refuses. See the Django admin and the worker's log.
      - alert: PortalNamespaceStuck
        expr: max by (type) (portal_namespace_deleting_seconds) > 1800
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.type }} namespace has been terminating for half an hour.
          description: The Django admin shows what blocks it.
      - alert: PortalWatcherBehind
        expr: max(portal_watcher_lag_seconds) > 60 or min(portal_heartbeat_ok{part="watcher"}) == 0 or (count(portal_queue_depth) unless count(portal_heartbeat_ok{part="watcher"}))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The watcher is behind or down.
          description: Edits with kubectl, drift and usage wait for the drift check.
      - alert: PortalFullPassFailing
        expr: max(portal_heartbeat_age_seconds{part="full pass"}) > 3600 or min(portal_heartbeat_ok{part="full pass"}) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The drift check does not go through.
          description: The Django admin's first page shows its last error.
      - alert: PortalMailStuck
        expr: max(portal_mail_age_seconds) > 3600
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A mail has waited for over an hour.
          description: The worker's log has the mail server's answer. Mail is given up after 4 days.
