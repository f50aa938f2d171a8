presets: [mysql-operator]
resizeInPlace: true
rules:
  - name: vouched-for
    match: {labels: {vouched-for: "yes"}}
    assumeNonRoot: true
