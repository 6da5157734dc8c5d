apiVersion: 1
providers:
  - { name: sketchd, type: file, options: { path: /etc/grafana/dashboards } }
