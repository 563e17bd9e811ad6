image:
  # Required: where `make images` pushed them, such as "registry.example.com/fourtell-{image}".
  # Each pod puts its own image's name for {image}, here or in the tag. Without it, all run the same whole image.
  repository: ""
  # Omitted, the chart's appVersion.
  tag: ""
  pullSecrets: []

# Required: a Secret with `database-url`, `hash-key` (32 characters or more) and, optionally, `api-key` (an admin key).
existingSecret: ""

# For an upgrade that CHANGELOG.md says needs a stop: the release that is deployed now, such as 0.1.0.
# Every pod of it that uses the store is then stopped before the store is migrated.
stopToUpgradeFrom: ""

tls:
  # A Secret with tls.crt, tls.key and ca.crt. The certificate is for server and client use, and names every Service.
  existingSecret: ""
  # Callers of the services and of Triton must show a certificate.
  mutual: true
  # So must callers of the gateway.
  mutualHttp: false

tracing:
  # OTLP over HTTP, such as http://collector.observability:4318.
  endpoint: ""
  # Of the calls whose caller has not decided.
  share: "0.01"
  # For the console, with {trace_id} in it.
  link: ""

# More variables, for every process: plain values, and Secrets or ConfigMaps to take them from.
env: {}
envFrom: []

# Each process's own section below overrides these.
defaults:
  replicas: 2
  autoscaling: {enabled: true, maxReplicas: 8, cpuPercent: 70}
  resources:
    requests: {cpu: 500m, memory: 384Mi}
    limits: {memory: 1536Mi}
  nodeSelector: {}
  tolerations: []
gateway: {}
# A busy replica uses a core for each worker, and one for its calls.
card: {resources: {requests: {cpu: "1"}}}
ponzi: {}
sentiment: {}
sarcasm: {}

# The most worker processes of one service's replica. Each takes about 200 MB of its memory limit.
workers: 2

# After SIGTERM: how long calls are still taken, and then how long running ones may take.
drainSeconds: 5
graceSeconds: 20

triton:
  # False runs the models inside the services.
  enabled: true
  gpu: false
  image: nvcr.io/nvidia/tritonserver:24.10-py3
  autoscaling: {enabled: false}
  resources:
    requests: {cpu: "2", memory: 2Gi}
    limits: {memory: 6Gi}

retention:
  # A daily job that deletes decisions and history older than keepDays.
  enabled: false
  keepDays: 400
  schedule: "17 3 * * *"

# Workers, one replica each. `args` follow the command, and `configMap` is mounted at /etc/fourtell/files.
adapt: {enabled: false, args: [], configMap: ""}
ingest: {enabled: false, args: [], configMap: ""}
feed: {enabled: false, args: []}

# A Kafka consumer group for each signal listed, such as [card]. Give FOURTELL_KAFKA_BROKERS in `env`.
# It calls the service with `stream-key` from existingSecret: an API key with that signal's `score` scope.
stream: {signals: [], args: [], replicas: 1, autoscaling: {enabled: false}}

networkPolicy:
  enabled: true
  # Peers as in a NetworkPolicy. Nothing outside the release gets in or out unless it is listed.
  # Required: where PostgreSQL is.
  database: []
  databasePort: 5432
  gatewayFrom: []
  grpcFrom: []
  metricsFrom: []
  collector: []
  # Egress rules: for Ponzi's Ethereum nodes, the sources that `ingest` polls, `feed`'s webhook or brokers, and
  # `stream`'s brokers.
  ponziEgress: []
  ingestEgress: []
  feedEgress: []
  streamEgress: []

monitoring:
  # A PodMonitor and a PrometheusRule, for the Prometheus Operator.
  prometheusOperator: false
  # A ConfigMap, for Grafana's dashboard sidecar.
  dashboard: false
  labels: {}
