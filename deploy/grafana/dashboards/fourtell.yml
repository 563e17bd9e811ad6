apiVersion: 1
providers:
  - {name: Fourtell, type: file, options: {path: /etc/grafana/dashboards}}
