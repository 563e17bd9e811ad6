{{- if not (include "fourtell.stopping" .) }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "fourtell.metadata" (list $ "migrate") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{- include "fourtell.labels" (list $ "migrate") | nindent 8 }}
    spec:
      restartPolicy: Never
      {{- include "fourtell.pod" (list $ "migrate") | nindent 6 }}
      containers:
        - name: migrate
          args: [store, migrate]
          {{- include "fourtell.container" (list $ "migrate") | nindent 10 }}
{{- end }}
{{- if .Values.retention.enabled }}
---
apiVersion: batch/v1
kind: CronJob
metadata: {{- include "fourtell.metadata" (list $ "prune") | nindent 2 }}
spec:
  schedule: {{ .Values.retention.schedule | quote }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        metadata:
          labels: {{- include "fourtell.labels" (list $ "prune") | nindent 12 }}
        spec:
          restartPolicy: Never
          {{- include "fourtell.pod" (list $ "prune") | nindent 10 }}
          containers:
            - name: prune
              args: [store, prune, --keep-days={{ .Values.retention.keepDays }}]
              {{- include "fourtell.container" (list $ "prune") | nindent 14 }}
{{- end }}
