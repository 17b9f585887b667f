{{/* Stops an install whose values cannot work, where values.schema.json cannot tell or could not say what to do. */}}
{{- define "portal.checks" -}}
{{- if not .Values.image.repository }}
  {{- fail "Set image.repository to where you pushed the image." }}
{{- else if regexMatch ":[^/]*$" .Values.image.repository }}
  {{- fail "Move what follows the last colon of image.repository into image.tag." }}
{{- end }}
{{- range list "PORTAL_URL" "PORTAL_KEYCLOAK_URL" }}
  {{- if not (get ($.Values.settings | default dict) .) }}
    {{- fail (printf "Set settings.%s." .) }}
  {{- end }}
{{- end }}
{{- if eq .Release.Namespace "portal-probe" }}
  {{- fail "Install into another namespace: portal-probe is for dry runs only." }}
{{- end }}
{{- $shaping := include "portal.shaping" . | fromJson }}
{{- $taken := list "default" "portal-probe" }}
{{- range list "PORTAL_TOKEN_NAMESPACE" (and $shaping.PORTAL_DRIVE_CLASS "PORTAL_DRIVE_NAMESPACE") | compact }}
  {{- if has (get $shaping .) $taken }}
    {{- fail (printf "Give settings.%s a namespace of its own: the portal has another use for %s." . (get $shaping .)) }}
  {{- end }}
  {{- $taken = append $taken (get $shaping .) }}
{{- end }}
{{- $processes := mul .Values.worker.replicas .Values.worker.processes }}
{{- $needed := add 2 (max 1 ((.Values.settings).PORTAL_BULK_BATCHES | default 2)) }}
{{- if and (gt $processes 0) (lt $processes $needed) }}
  {{- fail (printf "worker.replicas times worker.processes is %d. Make it %d at least, or lower PORTAL_BULK_BATCHES: bulk work would hold up people's own edits." $processes $needed) }}
{{- end }}
{{- range $name, $_ := .Values.settings }}
  {{- if regexMatch "^PORTAL_(NAMESPACE|WEBHOOK_SECRET|WEBHOOK_CA_FILE|PULSE_FILE)$" $name }}
    {{- fail (printf "Remove settings.%s: the chart sets it." $name) }}
  {{- else if regexMatch "(_SECRET|_SECRET_KEY|_TOKEN|_PASSWORD|_DATABASE_URL|_REDIS_URL|_EMAIL_URL)$" $name }}
    {{- fail (printf "Move settings.%s into the Secret %s: values are no place for a secret." $name $.Values.existingSecret) }}
  {{- end }}
{{- end }}
{{- end }}
