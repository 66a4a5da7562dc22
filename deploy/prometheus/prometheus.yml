# Scrapes one Benchside daemon on this machine. docs/monitoring.md covers other machines.
global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: benchside  # The rules and the Grafana dashboard look for this name.
    scrape_timeout: 5s  # The daemon waits 3 s for a stuck hub before it reports it as down.
    static_configs:
      - targets: ["127.0.0.1:5711"]  # As `host` and `port` under [dashboard] in benchside.toml.
