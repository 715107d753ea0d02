# For members that serve TLS with the files of make-secrets.sh. Paths start from this file's folder.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  # One for each cluster. The rules expect names that start with headrace.
  - job_name: headrace
    scheme: https
    authorization: {credentials_file: secrets/token}
    # The certificate names no member's own address.
    tls_config: {ca_file: secrets/tls.crt, server_name: localhost}
    static_configs: [{targets: ["127.0.0.1:7401"]}]
    # In Kubernetes, in place of static_configs:
    # dns_sd_configs: [{names: [headrace-members.default.svc.cluster.local], type: A, port: 7401}]
