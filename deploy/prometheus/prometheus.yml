global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: fourtell
    static_configs:
      - targets: [gateway:9090, card:9090, ponzi:9090, sentiment:9090, sarcasm:9090, triton:8002]
    # Looked up, since they run only with their profiles.
    dns_sd_configs:
      - {names: [adapt, feed, stream], type: A, port: 9090}
    relabel_configs:
      - {source_labels: [__address__], regex: "(.*):.*", target_label: process}
      - {source_labels: [__meta_dns_name], regex: "(.+)", target_label: process}
