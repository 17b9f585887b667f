{{/* What a container that serves requests adds. Keys: `port`, `scheme`, and `started`, the path that says so. */}}
{{- define "portal.serving" -}}
ports:
  - {name: {{ lower .scheme }}, containerPort: {{ .port }}}
startupProbe:
  httpGet: {path: {{ .started }}, port: {{ lower .scheme }}, scheme: {{ .scheme }}}
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 60
livenessProbe:
  httpGet: {path: /healthz, port: {{ lower .scheme }}, scheme: {{ .scheme }}}
  timeoutSeconds: 10
  failureThreshold: 6
# Not the database's: without it every pod would be taken out at once, and nobody would get the page that keeps a form.
readinessProbe:
  httpGet: {path: /healthz, port: {{ lower .scheme }}, scheme: {{ .scheme }}}
  timeoutSeconds: 5
# Requests keep coming until every proxy has heard that the pod is going.
lifecycle:
  preStop: {sleep: {seconds: 5}}
{{- end }}

{{/* Its Service, and a budget that lets a drain take one pod at a time. Keys: `root`, `part`, `name`, `port`. */}}
{{- define "portal.service" -}}
apiVersion: v1
kind: Service
metadata: {{- include "portal.metadata" . | nindent 2 }}
spec:
  selector: {{- include "portal.selector" . | nindent 4 }}
  ports:
    - {name: {{ .name }}, port: {{ .port }}, targetPort: {{ .name }}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "portal.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "portal.selector" . | nindent 6 }}
{{- end }}
