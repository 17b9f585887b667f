{{- /*
These serve no port, so each touches a file as it works. While Redis is down that stops too. Ten minutes make such
restarts rare, and are how long a container must run for Kubernetes to restart it without a growing delay.
*/}}
{{- $alive := dict "command" (list "sh" "-c" `find "$PORTAL_PULSE_FILE" -mmin -10 | grep -q .`) }}
{{- $startup := dict "exec" $alive "periodSeconds" 5 "timeoutSeconds" 5 "failureThreshold" 130 }}
{{- $liveness := dict "exec" $alive "periodSeconds" 30 "timeoutSeconds" 10 }}
{{- $probed := dict "root" . "container" (dict "startupProbe" $startup "livenessProbe" $liveness) }}
{{- $_ := set $probed "env" (list (dict "name" "PORTAL_PULSE_FILE" "value" "/tmp/pulse")) }}

{{- $worker := list "celery" "--app=portal.celery" "--quiet" "worker" (printf "--concurrency=%v" .Values.worker.processes) "--without-gossip" "--without-mingle" "--without-heartbeat" }}
{{- include "portal.deployment" (merge (dict "part" "worker" "replicas" .Values.worker.replicas "account" true "command" $worker) $probed) }}
---
# The one clock: the old pod ends before the new one starts.
{{- $beat := list "celery" "--app=portal.celery" "--quiet" "beat" "--schedule=/tmp/beat-schedule" }}
{{ include "portal.deployment" (merge (dict "part" "beat" "replicas" 1 "strategy" "Recreate" "command" $beat) $probed) }}
---
# Two watchers overlap during an upgrade, which does no harm: they only mark rows as due.
{{ include "portal.deployment" (merge (dict "part" "watcher" "replicas" 1 "account" true "command" (list "tenant-portal" "watch")) $probed) }}
