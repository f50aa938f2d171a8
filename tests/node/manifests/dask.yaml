# The node has no kube-proxy and no cluster DNS, so the Service is headless, and the workers name a DNS server.
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata: {name: sums}
spec:
  scheduler:
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: scheduler
          image: localhost/dask/dask:2026.11.0
          args: [dask, scheduler, --no-dashboard]
          ports: [{name: tcp-comm, containerPort: 8786}]
          readinessProbe: {tcpSocket: {port: tcp-comm}, periodSeconds: 1}
    service:
      type: ClusterIP
      clusterIP: None
      selector: {dask.org/cluster-name: sums, dask.org/component: scheduler}
      ports: [{name: tcp-comm, port: 8786, protocol: TCP}]
  worker:
    replicas: 2
    spec:
      terminationGracePeriodSeconds: 5
      dnsPolicy: None
      dnsConfig: {nameservers: [10.244.0.1]}
      containers:
        - name: worker
          image: localhost/dask/dask:2026.11.0
          args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "1", --no-nanny, --no-dashboard]
