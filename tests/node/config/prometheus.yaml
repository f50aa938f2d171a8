global: {scrape_interval: 2s}
scrape_configs:
  - job_name: kubelet
    scheme: https
    metrics_path: /metrics/cadvisor
    static_configs: [{targets: ["10.244.0.1:10250"]}]
    # The kubelet signs its own serving certificate.
    tls_config: {cert_file: /run/node/certificate, key_file: /run/node/key, insecure_skip_verify: true}
