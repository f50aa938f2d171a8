tls_server_config: {cert_file: /run/node/serving, key_file: /run/node/key}
