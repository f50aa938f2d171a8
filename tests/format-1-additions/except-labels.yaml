rules:
  - name: all-but-replicas
    match:
      exceptLabels: {role: [replica, "arbiter*"]}
    defaults:
      pod:
        labels: {matched: "yes"}
