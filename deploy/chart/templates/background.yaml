{{- /* These have no probes: each exits when it fails, and the alert rules notice one that has gone quiet. */}}
{{- $worker := list "celery" "--app=portal.celery" "--quiet" "worker" (printf "--concurrency=%v" .Values.worker.processes) "--without-gossip" "--without-mingle" "--without-heartbeat" }}
{{- include "portal.deployment" (dict "root" . "part" "worker" "replicas" .Values.worker.replicas "account" true "command" $worker) }}
---
# The one clock: the old pod ends before the new one starts.
{{- $beat := list "celery" "--app=portal.celery" "--quiet" "beat" "--schedule=/tmp/beat-schedule" }}
{{ include "portal.deployment" (dict "root" . "part" "beat" "replicas" 1 "strategy" "Recreate" "command" $beat) }}
---
# Two watchers overlap during an upgrade, which does no harm: they only mark rows as due.
{{ include "portal.deployment" (dict "root" . "part" "watcher" "replicas" 1 "account" true "command" (list "tenant-portal" "watch")) }}
