{{- /* `helm upgrade --reuse-values` from a release without this process brings no values for it. */}}
{{- $streams := .Values.streams | default dict }}
{{- $port := $streams.port | default 8001 }}
{{- $command := list "tenant-portal" "streams" (printf "--bind=%s:%v" .Values.listenAddress $port) }}
{{- $serving := include "portal.serving" (dict "port" $port "scheme" "HTTP" "started" "/healthz") | fromYaml }}
{{- $pod := dict "root" . "part" "streams" "replicas" (hasKey $streams "replicas" | ternary $streams.replicas 2) "account" true "command" $command "container" $serving }}
{{- if not $streams.resources }}{{ $_ := set $pod "sizedAs" "web" }}{{ end }}
{{- include "portal.deployment" $pod }}
---
{{ include "portal.service" (dict "root" . "part" "streams" "name" "http" "port" 80) }}
