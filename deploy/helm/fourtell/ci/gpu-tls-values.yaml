image: {repository: "registry.example.com/fourtell-{image}", pullSecrets: [{name: registry}]}
existingSecret: fourtell
tls: {existingSecret: fourtell-tls, mutualHttp: true}
triton: {gpu: true, tolerations: [{key: nvidia.com/gpu, operator: Exists}]}
card: {replicas: 4, autoscaling: {maxReplicas: 40}}
tracing: {endpoint: "http://collector.observability:4318", link: "https://traces.example.com/trace/{trace_id}"}
retention: {enabled: true}
adapt: {enabled: true, args: [--volatility=/etc/fourtell/files/vix.csv], configMap: vix}
ingest: {enabled: true, args: [--newsapi=stocks]}
feed: {enabled: true, args: [--topic=risk.events]}
stream: {signals: [card], autoscaling: {enabled: true, maxReplicas: 4}}
env: {FOURTELL_KAFKA_BROKERS: "kafka.data:9092"}
envFrom: [{secretRef: {name: newsapi}}]
monitoring: {dashboard: true}
networkPolicy:
  database: [{ipBlock: {cidr: 10.1.0.0/24}}]
  grpcFrom: [{podSelector: {matchLabels: {app: checkout}}}]
  metricsFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: observability}}}]
  collector: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: observability}}}]
  ingestEgress: [{ports: [{port: 443}]}]
  feedEgress: [{ports: [{port: 9092}]}]
  streamEgress: [{ports: [{port: 9092}]}]
