# dask/dask-kubernetes 2026.3.0 (the PyPI release, and 1daa175).
# dask/dask has no USER, so it runs as root (dask/dask-docker 2b07a68).
apiVersion: v1
kind: Pod
metadata:
  annotations: {test.podmend.io/obstacle: "spec.securityContext"}
  name: calc-scheduler-6d5f7-a1b2c
  labels:
    dask.org/cluster-name: calc
    dask.org/component: scheduler
    sidecar.istio.io/inject: "false"
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: calc-scheduler-6d5f7, uid: 00000000-0000-4000-8000-d00000000001, controller: true}
spec:
  containers:
    - name: scheduler
      image: dask/dask:2026.3.0
---
apiVersion: v1
kind: Pod
metadata:
  annotations: {test.podmend.io/obstacle: "spec.securityContext"}
  name: calc-default-worker-0a1b2c3d4e-7c8d9-d3e4f
  labels:
    dask.org/cluster-name: calc
    dask.org/component: worker
    dask.org/workergroup-name: calc-default
    sidecar.istio.io/inject: "false"
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: calc-default-worker-0a1b2c3d4e-7c8d9, uid: 00000000-0000-4000-8000-d00000000002, controller: true}
spec:
  containers:
    - name: worker
      image: dask/dask:2026.3.0
---
apiVersion: v1
kind: Pod
metadata:
  annotations: {test.podmend.io/obstacle: "spec.securityContext"}
  name: large-worker-1b2c3d4e5f-8d9f6-g5h6j
  labels:
    dask.org/cluster-name: calc
    dask.org/component: worker
    dask.org/workergroup-name: large
    sidecar.istio.io/inject: "false"
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: large-worker-1b2c3d4e5f-8d9f6, uid: 00000000-0000-4000-8000-d00000000003, controller: true}
spec:
  containers:
    - name: worker
      image: dask/dask:2026.3.0
---
apiVersion: v1
kind: Pod
metadata:
  annotations: {test.podmend.io/obstacle: "spec.securityContext"}
  name: report-runner
  labels:
    dask.org/cluster-name: report
    dask.org/component: job-runner
    sidecar.istio.io/inject: "false"
  ownerReferences:
    - {apiVersion: kubernetes.dask.org/v1, kind: DaskJob, name: report, uid: 00000000-0000-4000-8000-d00000000004, controller: true}
spec:
  restartPolicy: Never
  containers:
    - name: job
      image: dask/dask:2026.3.0
---
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata: {name: calc}
spec:
  worker:
    replicas: 2
    spec:
      containers: [{name: worker, image: "dask/dask:2026.3.0", args: [dask-worker]}]
  scheduler:
    spec:
      containers: [{name: scheduler, image: "dask/dask:2026.3.0", args: [dask-scheduler]}]
    service:
      selector: {dask.org/cluster-name: calc, dask.org/component: scheduler}
      ports: [{name: tcp-comm, port: 8786}]
---
apiVersion: kubernetes.dask.org/v1
kind: DaskWorkerGroup
metadata: {name: large}
spec:
  cluster: calc
  worker:
    replicas: 2
    spec:
      containers: [{name: worker, image: "dask/dask:2026.3.0", args: [dask-worker]}]
---
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata: {name: report}
spec:
  job:
    spec:
      restartPolicy: Never
      containers: [{name: job, image: "dask/dask:2026.3.0", args: [python, -c, pass]}]
  cluster:
    spec:
      worker:
        replicas: 2
        spec:
          containers: [{name: worker, image: "dask/dask:2026.3.0", args: [dask-worker]}]
      scheduler:
        spec:
          containers: [{name: scheduler, image: "dask/dask:2026.3.0", args: [dask-scheduler]}]
        service:
          selector: {dask.org/cluster-name: report, dask.org/component: scheduler}
          ports: [{name: tcp-comm, port: 8786}]
