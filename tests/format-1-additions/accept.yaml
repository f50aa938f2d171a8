rules:
  - name: node-agents
    match: {labels: {app: agent}}
    accept: {reason: "reads the node's <logs>", until: 2999-03-31}
  - name: old-agents
    match: {labels: {app: old}}
    accept: {reason: to be replaced, until: 2020-01-31}
  - name: gone
    match: {labels: {app: gone}}
    accept: {reason: no longer runs}
