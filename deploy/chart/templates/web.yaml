{{- $web := .Values.web }}
{{- $command := list "gunicorn" "--config=python:portal.gunicorn" (printf "--bind=%s:%v" .Values.listenAddress $web.port) (printf "--workers=%v" $web.processes) "portal.wsgi" }}
{{- $serving := include "portal.serving" (dict "port" $web.port "scheme" "HTTP" "started" "/readyz") | fromYaml }}
{{- include "portal.deployment" (dict "root" . "part" "web" "replicas" $web.replicas "account" true "command" $command "container" $serving) }}
---
{{ include "portal.service" (dict "root" . "part" "web" "name" "http" "port" 80) }}
{{- if .Values.ingress.enabled }}
{{- $host := (urlParse ((.Values.settings).PORTAL_URL | default "")).hostname }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "portal.metadata" (dict "root" . "part" "web") | nindent 2 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $host }}]
      secretName: {{ quote .Values.ingress.tlsSecret }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /streams/
            pathType: Prefix
            backend: {service: {name: tenant-portal-streams, port: {name: http}}}
          - path: /
            pathType: Prefix
            backend: {service: {name: tenant-portal-web, port: {name: http}}}
{{- end }}
