{{- /* Helpers that take a list are given the root context first, then the process's name. */}}

{{- define "fourtell.name" -}}
{{ printf "%s-%s" ((index . 0).Release.Name | trunc 40 | trimSuffix "-") (index . 1) }}
{{- end }}

{{- define "fourtell.release" -}}
app.kubernetes.io/name: fourtell
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "fourtell.labels" -}}
{{ include "fourtell.release" (index . 0) }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}

{{- define "fourtell.metadata" -}}
name: {{ include "fourtell.name" . }}
labels: {{- include "fourtell.labels" . | nindent 2 }}
{{- end }}

{{- /* The processes stream-card, stream-ponzi and so on are all of the kind `stream`. */}}
{{- define "fourtell.kind" -}}
{{ index . 1 | splitList "-" | first }}
{{- end }}

{{- define "fourtell.values" -}}
{{- $values := (index . 0).Values }}
{{- mergeOverwrite (deepCopy $values.defaults) (get $values (include "fourtell.kind" .) | default dict) | toYaml }}
{{- end }}

{{- define "fourtell.pod" -}}
{{- $ := index . 0 }}
{{- $own := include "fourtell.values" . | fromYaml -}}
automountServiceAccountToken: false
# Otherwise a Service called fourtell-card would set FOURTELL_CARD_* variables.
enableServiceLinks: false
imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
nodeSelector: {{ toJson $own.nodeSelector }}
tolerations: {{ toJson $own.tolerations }}
terminationGracePeriodSeconds: {{ add $.Values.drainSeconds $.Values.graceSeconds 5 }}
securityContext: {runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "fourtell.labels" . | nindent 8 }}
volumes:
  - {name: tmp, emptyDir: {}}
  {{- if eq (index . 1) "triton" }}
  - {name: models, emptyDir: {}}
  {{- end }}
  {{- with $.Values.tls.existingSecret }}
  - {name: tls, secret: {secretName: {{ . }}}}
  {{- end }}
  {{- with $own.configMap }}
  - {name: files, configMap: {name: {{ . }}}}
  {{- end }}
{{- end }}

{{- define "fourtell.confined" -}}
{{- $ := index . 0 -}}
securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  {{- if eq (index . 1) "triton" }}
  - {name: models, mountPath: /models}
  {{- end }}
  {{- if $.Values.tls.existingSecret }}
  - {name: tls, mountPath: /etc/fourtell/tls, readOnly: true}
  {{- end }}
  {{- if (include "fourtell.values" . | fromYaml).configMap }}
  - {name: files, mountPath: /etc/fourtell/files, readOnly: true}
  {{- end }}
{{- end }}

{{- define "fourtell.address" -}}
dns:///{{ include "fourtell.name" . }}.{{ (index . 0).Release.Namespace }}.svc:{{ eq (index . 1) "triton" | ternary 8001 50051 }}
{{- end }}

{{- define "fourtell.image" -}}
{{- $ := index . 0 }}
{{- $own := has (index . 1) (list "migrate" "prune" "triton") | ternary "store" (include "fourtell.kind" .) }}
{{- $repository := required "set image.repository" $.Values.image.repository }}
{{- printf "%s:%v" $repository ($.Values.image.tag | default $.Chart.AppVersion) | replace "{image}" $own }}
{{- end }}

{{- /* A container of our image, less its name and arguments. */}}
{{- define "fourtell.container" -}}
{{- $ := index . 0 }}
{{- $values := $.Values }}
{{- $env := dict "FOURTELL_HOME" "/tmp/fourtell" "FOURTELL_HOST" "0.0.0.0" "FOURTELL_TRACE_URL" $values.tracing.link }}
{{- $env = merge $env (dict "FOURTELL_DRAIN_SECONDS" $values.drainSeconds "FOURTELL_GRACE_SECONDS" $values.graceSeconds) }}
{{- $_ := set $env "FOURTELL_WORKERS" $values.workers }}
{{- range list "card" "ponzi" "sentiment" "sarcasm" }}
{{- $_ := set $env (printf "FOURTELL_%s_ADDRESS" (upper .)) (include "fourtell.address" (list $ .)) }}
{{- end }}
{{- if $values.triton.enabled }}
{{- $env = merge $env (dict "FOURTELL_TRITON_URL" (include "fourtell.address" (list $ "triton")) "FOURTELL_TRITON_FOLLOWS" true "FOURTELL_TRITON_GPU" $values.triton.gpu) }}
{{- end }}
{{- if $values.tls.existingSecret }}
{{- $env = merge $env (dict "FOURTELL_TLS_CERT" "/etc/fourtell/tls/tls.crt" "FOURTELL_TLS_KEY" "/etc/fourtell/tls/tls.key" "FOURTELL_TLS_CA" "/etc/fourtell/tls/ca.crt") }}
{{- $env = merge $env (dict "FOURTELL_TLS_MUTUAL" $values.tls.mutual "FOURTELL_TLS_MUTUAL_HTTP" $values.tls.mutualHttp) }}
{{- end }}
{{- with $values.tracing.endpoint }}
{{- $env = merge $env (dict "OTEL_EXPORTER_OTLP_ENDPOINT" . "OTEL_TRACES_SAMPLER" "parentbased_traceidratio" "OTEL_TRACES_SAMPLER_ARG" $values.tracing.share) }}
{{- end -}}
image: {{ include "fourtell.image" . | quote }}
command: [fourtell]
envFrom: {{ toJson $values.envFrom }}
env:
  {{- range $name, $value := mergeOverwrite $env $values.env }}
  - {name: {{ $name }}, value: {{ toString $value | quote }}}
  {{- end }}
  {{- /* The gateway and the Kafka consumers have no business with the store, and get none of its secrets. */}}
  {{- $secret := required "set existingSecret" $values.existingSecret }}
  {{- if eq (include "fourtell.kind" .) "stream" }}
  - {name: FOURTELL_API_KEY, valueFrom: {secretKeyRef: {name: {{ $secret }}, key: stream-key}}}
  {{- else if ne (index . 1) "gateway" }}
  - {name: FOURTELL_DATABASE_URL, valueFrom: {secretKeyRef: {name: {{ $secret }}, key: database-url}}}
  - {name: FOURTELL_HASH_KEY, valueFrom: {secretKeyRef: {name: {{ $secret }}, key: hash-key}}}
  - {name: FOURTELL_API_KEY, valueFrom: {secretKeyRef: {name: {{ $secret }}, key: api-key, optional: true}}}
  {{- end }}
resources: {{ (include "fourtell.values" (list $ (index . 1 | replace "triton" "sidecar")) | fromYaml).resources | toJson }}
{{ include "fourtell.confined" . }}
{{- end }}

{{- /* A Deployment, up to its pod's containers. */}}
{{- define "fourtell.deployment" -}}
{{- $own := include "fourtell.values" . | fromYaml -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "fourtell.metadata" . | nindent 2 }}
    app.kubernetes.io/version: {{ (index . 0).Chart.AppVersion | quote }}
spec:
  {{- if has (index . 1) (list "adapt" "ingest" "feed") }}
  replicas: 1
  strategy: {type: Recreate}
  {{- else }}
  {{- if not $own.autoscaling.enabled }}
  replicas: {{ $own.replicas }}
  {{- end }}
  # Longer than DNS is cached, so that clients know of a new replica before the next old one goes.
  minReadySeconds: 35
  {{- if and (include "fourtell.stopping" (index . 0)) (ne (index . 1) "gateway") }}
  # No new pod can be ready while an old one serves. This is not Recreate, which a patch cannot always change to.
  strategy: {rollingUpdate: {maxUnavailable: 100%, maxSurge: 0}}
  {{- else if and $own.gpu (gt (int $own.replicas) 1) }}
  # There may be no spare GPU for one more.
  strategy: {rollingUpdate: {maxUnavailable: 1, maxSurge: 0}}
  {{- else }}
  strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  {{- end }}
  {{- end }}
  selector:
    matchLabels: {{- include "fourtell.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "fourtell.labels" . | nindent 8 }}
    spec:
      {{- include "fourtell.pod" . | nindent 6 }}
{{- end }}
