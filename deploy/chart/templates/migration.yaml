# Before anything else, so that a failed migration or a missing secret leaves the running version as it is.
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "portal.metadata" (dict "root" . "part" "migration") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  template:
    {{- $command := list "tenant-portal" "migrate" "--no-input" }}
    {{- include "portal.pod" (dict "root" . "part" "migration" "command" $command "pod" (dict "restartPolicy" "Never")) | nindent 4 }}
