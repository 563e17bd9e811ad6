{{- if .Values.triton.enabled }}
{{- $triton := list $ "triton" }}
{{- $resources := (include "fourtell.values" $triton | fromYaml).resources }}
{{- if .Values.triton.gpu }}
{{- $resources = merge $resources (dict "limits" (dict "nvidia.com/gpu" 1)) }}
{{- end }}
{{ include "fourtell.deployment" $triton }}
      initContainers:
        - name: fill
          args: [triton, repository, /models, --from-store]
          {{- include "fourtell.container" $triton | nindent 10 }}
      containers:
        - name: triton
          image: {{ .Values.triton.image }}
          command: [tritonserver]
          args:
            - --model-repository=/models
            - --model-control-mode=poll
            - --repository-poll-secs=1
            - --disable-auto-complete-config
            - --exit-on-error=false
            - --allow-http=false
            - --grpc-address=0.0.0.0
            - --grpc-port=8001
            - --metrics-address=0.0.0.0
            - --metrics-port=9090
            - --grpc-max-connection-age=60000
            - --grpc-http2-min-recv-ping-interval-without-data=1000
            - --grpc-keepalive-permit-without-calls=true
            - --exit-timeout-secs={{ .Values.graceSeconds }}
            {{- if .Values.tls.existingSecret }}
            - --grpc-use-ssl=true
            - --grpc-server-cert=/etc/fourtell/tls/tls.crt
            - --grpc-server-key=/etc/fourtell/tls/tls.key
            {{- if .Values.tls.mutual }}
            - --grpc-use-ssl-mutual=true
            - --grpc-root-cert=/etc/fourtell/tls/ca.crt
            {{- end }}
            {{- end }}
            {{- with .Values.tracing.endpoint }}
            - --trace-config=mode=opentelemetry
            - --trace-config=level=TIMESTAMPS
            - --trace-config=rate=0
            - --trace-config=opentelemetry,url={{ trimSuffix "/" . }}/v1/traces
            {{- end }}
          resources: {{ toJson $resources }}
          {{- include "fourtell.confined" $triton | nindent 10 }}
          ports: [{name: grpc, containerPort: 8001}, {name: metrics, containerPort: 9090}]
          # Triton opens its ports once it has tried to load the models.
          startupProbe: {tcpSocket: {port: 8001}, periodSeconds: 2, failureThreshold: 150}
          readinessProbe: {httpGet: {path: /metrics, port: 9090}, periodSeconds: 5, timeoutSeconds: 3}
          livenessProbe: {httpGet: {path: /metrics, port: 9090}, periodSeconds: 10, timeoutSeconds: 5}
          lifecycle: {preStop: {exec: {command: [sleep, {{ .Values.drainSeconds | quote }}]}}}
        - name: follow
          args: [triton, repository, /models, --follow, --triton-port=8001, --health-port=50050]
          {{- include "fourtell.container" $triton | nindent 10 }}
          # The pod is Ready only while its Triton has loaded each signal's active model.
          readinessProbe: {grpc: {port: 50050}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 2}
---
apiVersion: v1
kind: Service
metadata: {{- include "fourtell.metadata" $triton | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "fourtell.labels" $triton | nindent 4 }}
  ports: [{name: grpc, port: 8001, appProtocol: grpc}]
{{- end }}
