image: {repository: "registry.example.com/fourtell-{image}", pullSecrets: [{name: registry}]}
existingSecret: fourtell
tls: {existingSecret: fourtell-tls, mutualHttp: true}
triton: {gpu: true, tolerations: [{key: nvidia.com/gpu, operator: Exists}]}
card: {replicas: 4, autoscaling: {maxReplicas: 40}}
tracing: {endpoint: "http://collector.observability:4318", link: "https://traces.example.com/trace/{trace_id}"}
retention: {enabled: true}
adapt: {enabled: true, args: [--volatility=/etc/fourtell/files/vix.csv], configMap: vix}
ingest: {enabled: true, args: [--newsapi=stocks]}
envFrom: [{secretRef: {name: newsapi}}]
monitoring: {dashboard: true}
networkPolicy:
  database: [{ipBlock: {cidr: 10.1.0.0/24}}]
  grpcFrom: [{podSelector: {matchLabels: {app: checkout}}}]
  metricsFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: observability}}}]
  collector: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: observability}}}]
  ingestEgress: [{ports: [{port: 443}]}]
