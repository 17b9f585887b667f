{{- $configurations := list }}
{{- range include "portal.manifests" . | fromJson }}
  {{- if hasSuffix "WebhookConfiguration" .kind }}{{ $configurations = append $configurations . }}{{ end }}
{{- end }}
{{- if $configurations }}

{{- /* Made at the first install and kept from then on. Delete the Secret and upgrade to get a new one. */}}
{{- $name := "tenant-portal-webhook" }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace $name).data }}
{{- if not $data }}
  {{- $authority := genCA $name 3650 }}
  {{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
  {{- $other := (urlParse (.Values.settings.PORTAL_WEBHOOK_URL | default "")).hostname }}
  {{- $addresses := regexFindAll "^([0-9.]+|.*:.*)$" $other 1 }}
  {{- $certificate := genSignedCert $host (compact $addresses) (list $host (empty $addresses | ternary $other "") | compact) 3650 $authority }}
  {{- $data = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $certificate.Cert) "tls.key" (b64enc $certificate.Key) "secret" (randAlphaNum 48 | lower | b64enc) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata: {{- include "portal.metadata" (dict "root" . "part" "webhook") | nindent 2 }}
data: {{ toJson $data }}

{{- range $configurations }}
  {{- range .webhooks }}{{ $_ := set .clientConfig "caBundle" (get $data "ca.crt") }}{{ end }}
  {{- /* RBAC lets users write Tenants, also after an uninstall. What is left then refuses those writes. */}}
  {{- if hasPrefix "Validating" .kind }}{{ $_ := set .metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}{{ end }}
---
{{ toYaml . | replace "/placeholderforthechartswebhooksecret" (not $.Values.webhook.bearerToken | ternary (print "/" (b64dec $data.secret)) "") }}
{{- end }}

{{- $webhook := .Values.webhook }}
{{- $pod := dict "root" . "part" "webhook" "replicas" $webhook.replicas }}
{{- $_ := set $pod "command" (list "tenant-portal" "webhook" (printf "--bind=%s:%v" .Values.listenAddress $webhook.port) "--cert=/etc/webhook/tls.crt" "--key=/etc/webhook/tls.key") }}
{{- $_ = set $pod "container" (include "portal.serving" (dict "port" $webhook.port "scheme" "HTTPS" "started" "/healthz") | fromYaml) }}
{{- $_ = set $pod "annotations" (dict "checksum/webhook" (toJson $data | sha256sum)) }}
{{- $_ = set $pod "env" (list (dict "name" "PORTAL_WEBHOOK_SECRET" "valueFrom" (dict "secretKeyRef" (dict "name" $name "key" "secret")))) }}
{{- $_ = set $pod "mounts" (list (dict "name" "webhook" "mountPath" "/etc/webhook" "readOnly" true)) }}
{{- $_ = set $pod "volumes" (list (dict "name" "webhook" "secret" (dict "secretName" $name))) }}
---
{{ include "portal.deployment" $pod }}
---
{{ include "portal.service" (dict "root" . "part" "webhook" "name" "https" "port" 443) }}

{{- /* Where the API server's calls come from depends on the network plugin, and a wrong guess would lock users out. */}}
{{- if $webhook.allowFrom }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "portal.metadata" $pod | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "portal.selector" $pod | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from: {{ toJson $webhook.allowFrom }}
      ports: [{port: https}]
{{- else if not (or $webhook.allowAnyone $webhook.bearerToken) }}
  {{- fail "Set webhook.allowFrom to where the API server's calls come from, so that students' pods cannot ask the webhook who is in which workspace. See \"The webhook's callers\" in docs/operators/install.md." }}
{{- end }}
{{- end }}
