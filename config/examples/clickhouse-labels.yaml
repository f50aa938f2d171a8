# Labels and annotations for the pods of one ClickHouseInstallation. They are added at admission, so the
# installation's manifest stays as it is and server-side apply sees no conflict.
rules:
  - name: clickhouse-metadata
    match:
      labels: {clickhouse.altinity.com/chi: demo}
    defaults:
      pod:
        labels:
          example.com/team: analytics
        annotations:
          example.com/backup: nightly
