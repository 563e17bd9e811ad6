# deploy/new-env && docker compose up --build
# Other settings, such as FOURTELL_PONZI_NODES and FOURTELL_CARD_RATES, go in .env too.
# For a GPU, set COMPOSE_PROFILES=gpu and FOURTELL_TRITON_GPU=true in .env.
name: fourtell

x-locked-down: &locked-down
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

x-settings: &settings
  FOURTELL_DATABASE_URL: postgresql://fourtell:${POSTGRES_PASSWORD:?run deploy/new-env}@postgres/fourtell
  FOURTELL_HASH_KEY: ${FOURTELL_HASH_KEY:?run deploy/new-env}
  FOURTELL_API_KEY: ${FOURTELL_API_KEY:?run deploy/new-env}
  FOURTELL_HOME: /tmp/fourtell
  FOURTELL_URL: http://gateway:8080
  FOURTELL_TRITON_URL: triton:8001
  FOURTELL_TRITON_FOLLOWS: "true"
  FOURTELL_TRITON_GPU: ${FOURTELL_TRITON_GPU:-false}
  FOURTELL_TRACE_URL: http://127.0.0.1:16686/trace/{trace_id}
  # It is in .env, but none of these processes should see it.
  GRAFANA_PASSWORD: ""

x-addresses: &addresses
  FOURTELL_CARD_ADDRESS: card:50051
  FOURTELL_PONZI_ADDRESS: ponzi:50052
  FOURTELL_SENTIMENT_ADDRESS: sentiment:50053
  FOURTELL_SARCASM_ADDRESS: sarcasm:50054
  OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318
  OTEL_TRACES_SAMPLER: parentbased_traceidratio
  OTEL_TRACES_SAMPLER_ARG: ${TRACE_SHARE:-1}

x-build: &build {context: ., dockerfile: deploy/Dockerfile}

x-fourtell: &fourtell
  <<: *locked-down
  pull_policy: never
  read_only: true
  tmpfs: [/tmp]
  stop_grace_period: 15s
  env_file: [{path: .env, required: false}]
  environment:
    <<: [*settings, *addresses]
  depends_on:
    postgres: {condition: service_healthy}

x-triton: &triton
  <<: *locked-down
  image: nvcr.io/nvidia/tritonserver:24.10-py3
  user: "10001:10001"
  command:
    - tritonserver
    - --model-repository=/models
    - --model-control-mode=poll
    - --repository-poll-secs=1
    - --disable-auto-complete-config
    - --exit-on-error=false
    - --allow-http=false
    - --grpc-http2-min-recv-ping-interval-without-data=1000
    - --grpc-keepalive-permit-without-calls=true
    - --trace-config=mode=opentelemetry
    - --trace-config=level=TIMESTAMPS
    - --trace-config=rate=0
    - --trace-config=opentelemetry,url=http://jaeger:4318/v1/traces
  volumes: [models:/models:ro]
  networks:
    default: {aliases: [triton]}
  depends_on: [repository]

services:
  gateway:
    <<: *fourtell
    image: fourtell-gateway:0.2.0
    build: {<<: *build, args: [IMAGE=gateway]}
    command: [serve, gateway, --metrics-port=9090]
    # The gateway gets no secret, so it takes only these from .env.
    env_file: []
    environment:
      <<: *addresses
      FOURTELL_DRAIN_SECONDS:
      FOURTELL_GRACE_SECONDS:
      FOURTELL_LOG_LEVEL:
      FOURTELL_TIMEOUT_SECONDS:
    ports: ["127.0.0.1:8080:8080"]
  card:
    <<: *fourtell
    image: fourtell-card:0.2.0
    build: {<<: *build, args: [IMAGE=card]}
    command: [serve, card, --metrics-port=9090]
    ports: ["127.0.0.1:50051:50051"]
  ponzi:
    <<: *fourtell
    image: fourtell-ponzi:0.2.0
    build: {<<: *build, args: [IMAGE=ponzi]}
    command: [serve, ponzi, --metrics-port=9090]
    ports: ["127.0.0.1:50052:50052"]
  sentiment:
    <<: *fourtell
    image: fourtell-sentiment:0.2.0
    build: {<<: *build, args: [IMAGE=sentiment]}
    command: [serve, sentiment, --metrics-port=9090]
    ports: ["127.0.0.1:50053:50053"]
  sarcasm:
    <<: *fourtell
    image: fourtell-sarcasm:0.2.0
    build: {<<: *build, args: [IMAGE=sarcasm]}
    command: [serve, sarcasm, --metrics-port=9090]
    ports: ["127.0.0.1:50054:50054"]
  repository:
    <<: *fourtell
    image: fourtell-store:0.2.0
    build: {<<: *build, args: [IMAGE=store]}
    command: [triton, repository, /models, --follow]
    volumes: [models:/models]
  prune:
    <<: *fourtell
    # `repository` builds it: two services that build one tag at once collide.
    image: fourtell-store:0.2.0
    command: [store, prune, --daily]
    profiles: [prune]
  adapt:
    <<: *fourtell
    image: fourtell-adapt:0.2.0
    build: {<<: *build, args: [IMAGE=adapt]}
    command: [adapt, --metrics-port=9090]
    profiles: [adapt]
  feed:
    <<: *fourtell
    image: fourtell-feed:0.2.0
    build: {<<: *build, args: [IMAGE=feed]}
    command: feed run --metrics-port=9090 ${FEED_ARGS:-}
    profiles: [feed]
  stream:
    <<: *fourtell
    image: fourtell-stream:0.2.0
    build: {<<: *build, args: [IMAGE=stream]}
    command: stream --metrics-port=9090 ${STREAM_ARGS:-card}
    profiles: [stream]
  # For any other command: docker compose run --rm cli keys list
  cli:
    <<: *fourtell
    image: fourtell:0.2.0
    build: *build
    command: [--help]
    restart: "no"
    profiles: [cli]

  triton-cpu:
    <<: *triton
    profiles: [cpu]
  triton-gpu:
    <<: *triton
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  postgres:
    image: postgres:15-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: fourtell
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/new-env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=fourtell]
      interval: 2s
      retries: 30
  jaeger:
    <<: *locked-down
    image: jaegertracing/all-in-one:1.62.0
    environment:
      MEMORY_MAX_TRACES: "50000"
      COLLECTOR_OTLP_HTTP_HOST_PORT: 0.0.0.0:4318
    ports: ["127.0.0.1:16686:16686"]
  prometheus:
    <<: *locked-down
    image: prom/prometheus:v2.55.1
    volumes:
      - ./deploy/prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/helm/fourtell/files/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
  grafana:
    <<: *locked-down
    image: grafana/grafana:11.3.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run deploy/new-env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./deploy/grafana:/etc/grafana/provisioning:ro
      - ./deploy/helm/fourtell/files/dashboard.json:/etc/grafana/dashboards/fourtell.json:ro
    ports: ["127.0.0.1:3000:3000"]

volumes:
  models:
  postgres:
  prometheus:
