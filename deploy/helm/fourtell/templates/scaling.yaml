{{- $replicated := concat (list "gateway" "card" "ponzi" "sentiment" "sarcasm") (.Values.triton.enabled | ternary (list "triton") list) }}
{{- range .Values.stream.signals }}
{{- $replicated = append $replicated (print "stream-" .) }}
{{- end }}
{{- range $replicated }}
{{- $own := include "fourtell.values" (list $ .) | fromYaml }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "fourtell.metadata" (list $ .) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "fourtell.labels" (list $ .) | nindent 6 }}
{{- if $own.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "fourtell.metadata" (list $ .) | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "fourtell.name" (list $ .) }}}
  minReplicas: {{ $own.replicas }}
  maxReplicas: {{ $own.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: {{ $own.autoscaling.cpuPercent }}}}
{{- end }}
{{- end }}
