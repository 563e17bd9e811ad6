{{- /* After a stop the services migrate the store as they start, which may take hours. */}}
{{- $startupTries := include "fourtell.stopping" . | empty | ternary 90 7200 }}
{{- range list "card" "ponzi" "sentiment" "sarcasm" }}
---
{{ include "fourtell.deployment" (list $ .) }}
      containers:
        - name: {{ . }}
          args: [serve, {{ . }}, --port=50051, --health-port=50050, --metrics-port=9090]
          {{- include "fourtell.container" (list $ .) | nindent 10 }}
          ports: [{name: grpc, containerPort: 50051}, {name: metrics, containerPort: 9090}]
          startupProbe: {grpc: {port: 50050, service: liveness}, periodSeconds: 2, failureThreshold: {{ $startupTries }}}
          livenessProbe: {grpc: {port: 50050, service: liveness}, periodSeconds: 10, timeoutSeconds: 5}
          readinessProbe: {grpc: {port: 50050}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 2}
---
apiVersion: v1
kind: Service
metadata: {{- include "fourtell.metadata" (list $ .) | nindent 2 }}
spec:
  # Headless, so that a client sees every replica and takes them in turn.
  clusterIP: None
  selector: {{- include "fourtell.labels" (list $ .) | nindent 4 }}
  ports: [{name: grpc, port: 50051, appProtocol: grpc}]
{{- end }}
