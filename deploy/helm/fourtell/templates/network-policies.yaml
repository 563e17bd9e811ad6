{{- define "fourtell.pods" -}}
{{- $selector := dict "matchLabels" (include "fourtell.release" (first .) | fromYaml) }}
{{- with rest . }}
{{- $_ := set $selector "matchExpressions" (list (dict "key" "app.kubernetes.io/component" "operator" "In" "values" .)) }}
{{- end }}
{{- toJson $selector }}
{{- end }}

{{- /* Takes the root, a name, a selector, "ingress" or "egress", and the rules. */}}
{{- define "fourtell.policy" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "fourtell.metadata" (slice . 0 2) | nindent 2 }}
spec:
  podSelector: {{ index . 2 }}
  policyTypes: [{{ index . 3 | title }}]
  {{ index . 3 }}: {{ index . 4 | toJson }}
{{- end }}

{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- if not .database }}{{ fail "set networkPolicy.database, or the services could not reach PostgreSQL" }}{{ end }}
{{- $all := include "fourtell.pods" (list $) }}
{{- $gateway := include "fourtell.pods" (list $ "gateway") }}
{{- $services := include "fourtell.pods" (list $ "card" "ponzi" "sentiment" "sarcasm") }}
{{- $withStore := include "fourtell.pods" (list $ "card" "ponzi" "sentiment" "sarcasm" "triton" "migrate" "prune" "adapt" "ingest" "feed") }}
{{- $grpc := list (dict "port" 50051) }}

{{- /* These two select every pod, so whatever no policy allows is denied. */}}
{{- $scraping := .metricsFrom | empty | ternary list (list (dict "from" .metricsFrom "ports" (list (dict "port" 9090)))) }}
{{- include "fourtell.policy" (list $ "all-in" $all "ingress" $scraping) }}
{{- $dns := dict "ports" (list (dict "port" 53 "protocol" "UDP") (dict "port" 53 "protocol" "TCP")) }}
{{- include "fourtell.policy" (list $ "all-out" $all "egress" (.collector | empty | ternary (list $dns) (list $dns (dict "to" .collector)))) }}

{{- include "fourtell.policy" (list $ "database" $withStore "egress" (list (dict "to" .database "ports" (list (dict "port" .databasePort))))) }}
{{- $hops := dict "services" (list $gateway $services $grpc) }}
{{- $_ := set $hops "sarcasm" (list (include "fourtell.pods" (list $ "sentiment")) (include "fourtell.pods" (list $ "sarcasm")) $grpc) }}
{{- $_ := set $hops "triton" (list $services (include "fourtell.pods" (list $ "triton")) (list (dict "port" 8001))) }}
{{- $egress := dict "ponzi" .ponziEgress "ingest" .ingestEgress "feed" .feedEgress }}
{{- range $signal := $.Values.stream.signals }}
{{- $stream := print "stream-" $signal }}
{{- $_ := set $hops $stream (list (include "fourtell.pods" (list $ $stream)) (include "fourtell.pods" (list $ $signal)) $grpc) }}
{{- $_ := set $egress $stream $.Values.networkPolicy.streamEgress }}
{{- end }}
{{- range $name, $hop := $hops }}
{{- $caller := list (dict "podSelector" (index $hop 0 | fromJson)) }}
{{- $callee := list (dict "podSelector" (index $hop 1 | fromJson)) }}
{{- include "fourtell.policy" (list $ (print "to-" $name) (index $hop 0) "egress" (list (dict "to" $callee "ports" (index $hop 2)))) }}
{{- include "fourtell.policy" (list $ (print "into-" $name) (index $hop 1) "ingress" (list (dict "from" $caller "ports" (index $hop 2)))) }}
{{- end }}

{{- with .gatewayFrom }}
{{- include "fourtell.policy" (list $ "http-callers" $gateway "ingress" (list (dict "from" . "ports" (list (dict "port" 8080))))) }}
{{- end }}
{{- with .grpcFrom }}
{{- include "fourtell.policy" (list $ "grpc-callers" $services "ingress" (list (dict "from" . "ports" $grpc))) }}
{{- end }}
{{- range $name, $rules := $egress }}
{{- if $rules }}
{{- include "fourtell.policy" (list $ (print $name "-out") (include "fourtell.pods" (list $ $name)) "egress" $rules) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
