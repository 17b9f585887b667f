{{- if .Values.monitoring.enabled }}
{{- $web := dict "root" . "part" "web" }}
{{- $metadata := merge (include "portal.metadata" $web | fromYaml) (dict "labels" .Values.monitoring.labels) }}
{{- $_ := set $metadata "name" "tenant-portal" }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{ toJson $metadata }}
spec:
  selector:
    matchLabels: {{- include "portal.selector" $web | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      authorization:
        credentials: {name: {{ quote .Values.existingSecret }}, key: PORTAL_METRICS_TOKEN}
      relabelings:
        - {action: replace, targetLabel: job, replacement: tenant-portal}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ toJson $metadata }}
spec: {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
