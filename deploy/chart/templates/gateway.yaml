{{- $settings := .Values.settings | default dict }}
{{- $addons := include "portal.text" (dict "value" $settings.PORTAL_ADDONS) | splitList "," }}
{{- if and (has "apps" $addons) $settings.PORTAL_APPS_DOMAIN }}
{{- $gateway := required "Upgrade with --reset-then-reuse-values: the values of an older release lack `gateway`." .Values.gateway }}
{{- $pod := dict "root" . "part" "gateway" "replicas" $gateway.replicas }}
{{- $_ := set $pod "command" (list "tenant-portal" "gateway" (printf "--bind=%s:%v" .Values.listenAddress $gateway.port) (printf "--web=http://tenant-portal-web.%s.svc" .Release.Namespace)) }}
{{- $_ = set $pod "container" (include "portal.serving" (dict "port" $gateway.port "scheme" "HTTP" "started" "/healthz") | fromYaml) }}
{{- /* It talks to students' programs, so it gets nothing that is worth taking. */}}
{{- $env := list }}
{{- range $name, $value := pick $settings "PORTAL_URL" "PORTAL_ADDONS" "PORTAL_APPS_DOMAIN" "PORTAL_SITE_NAME" "PORTAL_SUPPORT_CONTACT" "PORTAL_LANGUAGES" "PORTAL_LOG_FORMAT" "PORTAL_LOG_LEVEL" }}
  {{- $env = append $env (dict "name" $name "value" (include "portal.text" (dict "value" $value) | replace "$" "$$")) }}
{{- end }}
{{- $_ = set $pod "onlyEnv" true }}
{{- $_ = set $pod "env" $env }}
{{- include "portal.deployment" $pod }}
---
{{ include "portal.service" (dict "root" . "part" "gateway" "name" "http" "port" 80) }}
{{- if .Values.ingress.enabled }}
{{- $host := print "*." ($settings.PORTAL_APPS_DOMAIN | lower | splitList ":" | first) }}
{{- /* ingress-nginx would refuse an upload of 1 MB, spool bodies to its disk, and end a quiet WebSocket in a minute. */}}
{{- $annotations := dict }}
{{- range $name, $value := dict "body-size" "0" "request-buffering" "off" "buffering" "off" "read-timeout" "3600" "send-timeout" "3600" }}
  {{- $_ := set $annotations (print "nginx.ingress.kubernetes.io/proxy-" $name) $value }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "portal.metadata" $pod | nindent 2 }}
  annotations: {{ merge (dict) $gateway.ingress.annotations $annotations | toJson }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $host }}]
      secretName: {{ quote $gateway.ingress.tlsSecret }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: {service: {name: tenant-portal-gateway, port: {name: http}}}
{{- end }}
{{- end }}
