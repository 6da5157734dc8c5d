global:
  scrape_interval: 15s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: sketchd
    static_configs:
      - targets: ["sketchd:9464"]
