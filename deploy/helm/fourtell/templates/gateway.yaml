{{- $gateway := list $ "gateway" }}
{{- $probe := dict "httpGet" (dict "path" "/healthz" "port" 8080 "scheme" (empty .Values.tls.existingSecret | ternary "HTTP" "HTTPS")) }}
{{- if and .Values.tls.existingSecret .Values.tls.mutualHttp }}
{{- $probe = dict "tcpSocket" (dict "port" 8080) }}
{{- end }}
{{ include "fourtell.deployment" $gateway }}
      containers:
        - name: gateway
          args: [serve, gateway, --port=8080, --metrics-port=9090]
          {{- include "fourtell.container" $gateway | nindent 10 }}
          ports: [{name: http, containerPort: 8080}, {name: metrics, containerPort: 9090}]
          # Not /readyz: one dead service must not take the other routes with it.
          readinessProbe: {{ merge (dict "periodSeconds" 2 "timeoutSeconds" 2) $probe | toJson }}
          livenessProbe: {{ merge (dict "initialDelaySeconds" 20 "timeoutSeconds" 5) $probe | toJson }}
---
apiVersion: v1
kind: Service
metadata: {{- include "fourtell.metadata" $gateway | nindent 2 }}
spec:
  selector: {{- include "fourtell.labels" $gateway | nindent 4 }}
  ports: [{name: http, port: 8080}]
