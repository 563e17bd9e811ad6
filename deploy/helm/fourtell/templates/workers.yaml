{{- range $name, $command := dict "adapt" (list "adapt" "--metrics-port=9090") "ingest" (list "ingest") }}
{{- $own := get $.Values $name }}
{{- if $own.enabled }}
---
{{ include "fourtell.deployment" (list $ $name) }}
      containers:
        - name: {{ $name }}
          args: {{ concat $command $own.args | toJson }}
          {{- include "fourtell.container" (list $ $name) | nindent 10 }}
          {{- if eq $name "adapt" }}
          ports: [{name: metrics, containerPort: 9090}]
          {{- end }}
{{- end }}
{{- end }}
