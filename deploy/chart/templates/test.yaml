{{- /* For `helm test`. The pod stays until the next run, so that its log can be read. */}}
{{- $ready := printf "http://tenant-portal-web.%s.svc/readyz" .Release.Namespace }}
{{- $ask := `import sys, urllib.request; urllib.request.urlopen(sys.argv[1], timeout=30); print("ok       Web:", sys.argv[1])` }}
{{- $command := list "sh" "-c" `tenant-portal doctor && no_proxy='*' python -c "$0" "$1"` $ask $ready }}
{{- $test := dict "root" . "part" "test" "sizedAs" "migration" "account" true "command" $command "pod" (dict "restartPolicy" "Never") }}
{{- $_ := set $test "annotations" (dict "helm.sh/hook" "test") }}
{{- $head := dict "apiVersion" "v1" "kind" "Pod" "metadata" (include "portal.metadata" $test | fromYaml) }}
{{ merge $head (include "portal.pod" $test | fromYaml) | toYaml }}
