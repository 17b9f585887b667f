{{/* Each takes a dict with `root` and `part`, the name of a process. */}}

{{- define "portal.selector" -}}
app.kubernetes.io/name: tenant-portal
app.kubernetes.io/component: {{ .part }}
{{- end }}

{{- define "portal.labels" -}}
{{ include "portal.selector" . }}
app.kubernetes.io/instance: {{ .root.Release.Name }}
app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
{{- end }}

{{- define "portal.metadata" -}}
name: tenant-portal-{{ .part }}
namespace: {{ .root.Release.Namespace }}
labels: {{- include "portal.labels" . | nindent 2 }}
{{- end }}

{{/* Settings stand in the pod itself: a change then restarts it, and the migration needs nothing installed first. */}}
{{- define "portal.environment" -}}
{{- $settings := dict }}
{{- range $name, $value := .root.Values.settings }}{{ $_ := set $settings $name (include "portal.text" (dict "value" $value)) }}{{ end }}
{{- $service := printf "tenant-portal-web.%s" .root.Release.Namespace }}
- name: POD_IP
  valueFrom: {fieldRef: {fieldPath: status.podIP}}
# Probes and Prometheus call a pod by its address.
- name: PORTAL_EXTRA_HOSTS
  value: {{ list "$(POD_IP)" "[$(POD_IP)]" $service (print $service ".svc") $settings.PORTAL_EXTRA_HOSTS | compact | join "," | quote }}
- name: PORTAL_NAMESPACE
  value: {{ .root.Release.Namespace | quote }}
{{- range $name, $value := omit $settings "PORTAL_EXTRA_HOSTS" }}
- name: {{ $name }}
  value: {{ $value | replace "$" "$$" | quote }}
{{- end }}
{{- end }}

{{/*
A pod template that passes restricted Pod Security. Further keys: `command`; `account`, if it talks to the cluster;
`onlyEnv`, if it gets neither the Secret nor the settings;
`sizedAs`, another part whose resources it takes; and `annotations`, `pod`, `container`, `env`, `mounts` and
`volumes`, which are added where their names say.
*/}}
{{- define "portal.pod" -}}
{{- $values := .root.Values -}}
metadata:
  labels: {{- include "portal.labels" . | nindent 4 }}
  annotations: {{ merge (dict) (.annotations | default dict) $values.podAnnotations | toJson }}
spec:
  {{- if .account }}
  serviceAccountName: tenant-portal
  {{- else }}
  automountServiceAccountToken: false
  {{- end }}
  enableServiceLinks: false
  terminationGracePeriodSeconds: 45
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    seccompProfile: {type: RuntimeDefault}
  {{- with $values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ . }}
    {{- end }}
  {{- end }}
  nodeSelector: {{ toJson $values.nodeSelector }}
  tolerations: {{ toJson $values.tolerations }}
  {{- with $values.priorityClassName }}
  priorityClassName: {{ . }}
  {{- end }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "portal.selector" . | nindent 10 }}
  {{- with .pod }}{{ toYaml . | nindent 2 }}{{ end }}
  containers:
    - name: {{ .part }}
      image: {{ printf "%s:%s" $values.image.repository (include "portal.text" (dict "value" ($values.image.tag | default .root.Chart.AppVersion))) | quote }}
      imagePullPolicy: {{ $values.image.pullPolicy }}
      command: {{ toJson .command }}
      {{- if not .onlyEnv }}
      envFrom:
        - secretRef: {name: {{ $values.existingSecret | quote }}}
      {{- end }}
      env:
        {{- if not .onlyEnv }}{{ include "portal.environment" . | nindent 8 }}{{ end }}
        {{- if ($values.catalogues).configMap }}
        - {name: PORTAL_LOCALE_DIR, value: /etc/tenant-portal-locale}
        {{- end }}
        {{- with .env }}{{ toYaml . | nindent 8 }}{{ end }}
      resources: {{ toJson (get $values (.sizedAs | default .part)).resources }}
      terminationMessagePolicy: FallbackToLogsOnError
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      {{- with .container }}{{ toYaml . | nindent 6 }}{{ end }}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- if $values.certificates }}
        - {name: certificates, mountPath: /etc/tenant-portal, readOnly: true}
        {{- end }}
        {{- if ($values.catalogues).configMap }}
        - {name: catalogues, mountPath: /etc/tenant-portal-locale, readOnly: true}
        {{- end }}
        {{- with .mounts }}{{ toYaml . | nindent 8 }}{{ end }}
  volumes:
    - {name: tmp, emptyDir: {sizeLimit: 1Gi}}
    {{- with $values.certificates }}
    - {name: certificates, configMap: {name: {{ quote . }}}}
    {{- end }}
    {{- with ($values.catalogues).configMap }}
    - name: catalogues
      configMap:
        name: {{ quote . }}
        items:
          {{- range $values.catalogues.locales }}
          - {key: {{ . }}.mo, path: {{ . }}/LC_MESSAGES/django.mo}
          {{- end }}
    {{- end }}
    {{- with .volumes }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end }}

{{/* Further keys: `replicas`, `strategy`, and those of the pod. */}}
{{- define "portal.deployment" -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "portal.metadata" . | nindent 2 }}
spec:
  replicas: {{ .replicas }}
  strategy: {type: {{ .strategy | default "RollingUpdate" }}}
  selector:
    matchLabels: {{- include "portal.selector" . | nindent 6 }}
  template: {{- include "portal.pod" . | nindent 4 }}
{{- end }}
