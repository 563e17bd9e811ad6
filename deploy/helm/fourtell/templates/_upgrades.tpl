{{- /* The release that is deployed now. Empty on a first install, and where the cluster cannot be asked. */}}
{{- define "fourtell.deployedRelease" -}}
{{- with lookup "apps/v1" "Deployment" .Release.Namespace (include "fourtell.name" (list . "card")) }}
{{- /* The chart of 0.1.0 set no such label. */}}
{{- dig "metadata" "labels" "app.kubernetes.io/version" "0.1.0" . }}
{{- end }}
{{- end }}

{{- /* Not empty for an upgrade that stops every old pod before the store is migrated. */}}
{{- define "fourtell.stopping" -}}
{{- $deployed := include "fourtell.deployedRelease" . }}
{{- $allowed := toString .Values.stopToUpgradeFrom }}
{{- if and $allowed (has $deployed (list "" $allowed)) -}}
true
{{- else if eq $deployed "0.1.0" }}
{{- fail "0.1.0 cannot use this release's store, so the upgrade needs a stop. Back up the store, then add --set stopToUpgradeFrom=0.1.0. CHANGELOG.md has the steps" }}
{{- end }}
{{- end }}
