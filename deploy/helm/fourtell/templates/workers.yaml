{{- $commands := dict }}
{{- range $name, $command := dict "adapt" "adapt --metrics-port=9090" "ingest" "ingest" "feed" "feed run --metrics-port=9090" }}
{{- if (get $.Values $name).enabled }}
{{- $_ := set $commands $name $command }}
{{- end }}
{{- end }}
{{- range .Values.stream.signals }}
{{- $_ := set $commands (print "stream-" .) (print "stream " . " --metrics-port=9090") }}
{{- end }}

{{- range $name, $command := $commands }}
{{- $worker := list $ $name }}
---
{{ include "fourtell.deployment" $worker }}
      containers:
        - name: {{ $name }}
          args: {{ concat (splitList " " $command) (include "fourtell.values" $worker | fromYaml).args | toJson }}
          {{- include "fourtell.container" $worker | nindent 10 }}
          {{- if contains "--metrics-port" $command }}
          ports: [{name: metrics, containerPort: 9090}]
          {{- end }}
{{- end }}
