{{/* Stops an install whose values cannot work, or whose manifests were made for other settings. */}}
{{- define "portal.checks" -}}
{{- $made := .Values.manifests }}
{{- $again := printf "Run: tenant-portal chart_values YOUR-VALUES.yaml -n %s | helm upgrade --install %s CHART -n %s -f -" .Release.Namespace .Release.Name .Release.Namespace }}
{{- if not $made.objects }}
  {{- fail (print "The values lack the manifests. " $again) }}
{{- else if ne $made.namespace .Release.Namespace }}
  {{- fail (printf "The manifests were made for namespace %s. %s" $made.namespace $again) }}
{{- else if ne (toJson $made.settings) (toJson .Values.settings) }}
  {{- fail (print "The manifests were made for other settings. " $again) }}
{{- else if ne $made.version .Chart.AppVersion }}
  {{- fail (printf "The manifests were made by version %s, and this chart is for %s. %s" $made.version .Chart.AppVersion $again) }}
{{- end }}
{{- if not .Values.image.repository }}
  {{- fail "Set image.repository to where you pushed the image." }}
{{- end }}
{{- range list "PORTAL_URL" "PORTAL_KEYCLOAK_URL" }}
  {{- if not (get $.Values.settings .) }}
    {{- fail (printf "Set settings.%s." .) }}
  {{- end }}
{{- end }}
{{- $processes := mul .Values.worker.replicas .Values.worker.processes }}
{{- $needed := add 2 (max 1 (.Values.settings.PORTAL_BULK_BATCHES | default 2)) }}
{{- if and (gt $processes 0) (lt $processes $needed) }}
  {{- fail (printf "worker.replicas times worker.processes is %d. Make it %d at least, or lower PORTAL_BULK_BATCHES: bulk work would hold up people's own edits." $processes $needed) }}
{{- end }}
{{- range $name, $_ := .Values.settings }}
  {{- if regexMatch "^PORTAL_(NAMESPACE|WEBHOOK_SECRET|WEBHOOK_CA_FILE|PULSE_FILE)$" $name }}
    {{- fail (printf "Remove settings.%s: the chart sets it." $name) }}
  {{- else if regexMatch "(_SECRET|_SECRET_KEY|_TOKEN|_DATABASE_URL|_REDIS_URL|_EMAIL_URL)$" $name }}
    {{- fail (printf "Move settings.%s into the Secret %s: values are no place for a secret." $name $.Values.existingSecret) }}
  {{- end }}
{{- end }}
{{- end }}
