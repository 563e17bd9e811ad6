{{- if .Values.monitoring.prometheusOperator }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "fourtell.name" (list $ "metrics") }}
  labels: {{ toJson .Values.monitoring.labels }}
spec:
  selector:
    matchLabels: {{- include "fourtell.release" $ | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      # Fourtell's own `namespace` label is not Kubernetes'.
      honorLabels: true
      relabelings:
        - {sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component], targetLabel: process}
        - {targetLabel: job, replacement: fourtell}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "fourtell.name" (list $ "alerts") }}
  labels: {{ toJson .Values.monitoring.labels }}
spec: {{- .Files.Get "files/alerts.yml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "fourtell.name" (list $ "dashboard") }}
  labels: {grafana_dashboard: "1"}
data:
  fourtell.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
