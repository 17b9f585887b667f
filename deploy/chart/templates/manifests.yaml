{{- /*
What `tenant-portal manifests` prints, so that the chart's rights cannot differ from what the code needs.
The webhook's configurations are in webhook.yaml, since they need its certificate.
*/}}
{{- include "portal.checks" . }}
{{- range $item := include "portal.manifests" . | fromJson }}
  {{- $name := $item.metadata.name }}
  {{- $wanted := not (or (has $name ($.Values.leaveOut | default list)) (hasSuffix "WebhookConfiguration" $item.kind) (and (eq $item.kind "Namespace") (eq $name $.Release.Namespace))) }}

  {{- /* CrownLabs or another operator may have installed these. Theirs stay theirs. */}}
  {{- if and $wanted (or (has $item.kind (list "CustomResourceDefinition" "Namespace")) (hasPrefix "crownlabs-" $name)) }}
    {{- with lookup $item.apiVersion $item.kind ($item.metadata.namespace | default "") $name }}
      {{- $wanted = eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" .) $.Release.Name }}
    {{- end }}
  {{- end }}

  {{- /* Uninstalling takes away the portal's account and nothing that holds data or that students depend on. */}}
  {{- if not (and (eq $name "tenant-portal") (ne $item.kind "Namespace")) }}
    {{- $_ := merge $item.metadata (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
  {{- end }}

  {{- if $wanted }}
---
{{ toYaml $item }}
  {{- end }}
{{- end }}
