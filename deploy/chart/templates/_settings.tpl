{{/* A value as the environment holds it. Printed by Helm, 2097152 would become 2.097152e+06. */}}
{{- define "portal.text" }}
  {{- $parts := list }}
  {{- if kindIs "slice" .value }}
    {{- range .value }}{{ $parts = append $parts (include "portal.text" (dict "value" .)) }}{{ end }}
  {{- else if kindIs "map" .value }}
    {{- range $key, $item := .value }}{{ $parts = append $parts (print $key "=" (include "portal.text" (dict "value" $item))) }}{{ end }}
  {{- else if kindIs "string" .value }}
    {{- $parts = list .value }}
  {{- else if not (kindIs "invalid" .value) }}
    {{- $parts = list (toJson .value) }}
  {{- end }}
  {{- join "," $parts }}
{{- end }}

{{/* The settings that shape the manifests, each as text, with the portal's defaults. As JSON. */}}
{{- define "portal.shaping" }}
  {{- $given := .Values.settings | default dict }}
  {{- $settings := dict }}
  {{- range $name, $default := include "portal.defaults" . | fromYaml }}
    {{- $_ := set $settings $name (include "portal.text" (dict "value" (hasKey $given $name | ternary (get $given $name) $default))) }}
  {{- end }}
  {{- set $settings "PORTAL_NAMESPACE" .Release.Namespace | toJson }}
{{- end }}

{{/* What `tenant-portal manifests` prints for these values, by `Kind/namespace/name`. As JSON. */}}
{{- define "portal.manifests" }}
  {{- $found := dict }}
  {{- range include "portal.generated" (include "portal.shaping" . | fromJson) | fromYamlArray }}
    {{- $key := printf "%s/%s/%s" .kind (.metadata.namespace | default "") .metadata.name }}
    {{- /* The release's namespace may have a second use, and so a second Role of the same name. */}}
    {{- if and .rules (hasKey $found $key) }}{{ $_ := set . "rules" (concat (get $found $key).rules .rules) }}{{ end }}
    {{- $_ := set $found $key . }}
  {{- end }}
  {{- toRawJson $found }}
{{- end }}

{{/* For _generated.tpl: a list of texts, sorted and each once, in a form that both YAML and CEL read. */}}
{{- define "portal.set" }}["{{ uniq . | sortAlpha | join `", "` }}"]{{ end }}

{{/* For _generated.tpl: a rule's exemptions in CEL. Takes the settings, the rule, what is tested, and what goes first. */}}
{{- define "portal.exempt" }}
  {{- $rule := print (index . 1) "=" }}
  {{- $tested := index . 2 }}
  {{- $before := index . 3 }}
  {{- range splitList "," (first .).PORTAL_ADMISSION_EXEMPT }}
    {{- if hasPrefix $rule . }}
      {{- $value := trimPrefix $rule . }}
      {{- $before }}
      {{- if hasSuffix "*" $value }}
        {{- printf "(%s.startsWith(%s) && !%s.contains('..'))" $tested (trimSuffix "*" $value | toRawJson) $tested }}
      {{- else }}
        {{- printf "%s == %s" $tested (toRawJson $value) }}
      {{- end }}
      {{- $before = " || " }}
    {{- end }}
  {{- end }}
{{- end }}
