operator: Dask Operator
readFrom: dask/dask-kubernetes 2026.3.0 (the PyPI release, and 1daa175)
run: with 2026.3.0 and its cluster on a node
caveats:
  - "The stock image runs as root, and needs that to install EXTRA_APT_PACKAGES, EXTRA_CONDA_PACKAGES, EXTRA_PIP_PACKAGES or an environment.yml, so this preset gives it no user; check --suggest --inspect --trial finds one."
  - "A new scheduler knows nothing of the old one's tasks, so delete its pod yourself when the cluster is idle."
  - "Replacing a worker drops the results in its memory, and Dask cannot compute scattered data again."
  - "The settings give UID 1000 to the whole pod, so change it if your image or a sidecar needs another."

kinds:
  - {group: kubernetes.dask.org, kind: DaskCluster, plural: daskclusters, hasWholePods: true}
  - {group: kubernetes.dask.org, kind: DaskWorkerGroup, plural: daskworkergroups, hasWholePods: true}
  - {group: kubernetes.dask.org, kind: DaskJob, plural: daskjobs, hasWholePods: true, isOneRun: true}

# The user names the containers, so the paths take every one.
pods:
  - match: {labels: {dask.org/cluster-name: "*", dask.org/component: scheduler}}
    kind: DaskCluster
    settings:
      spec.scheduler.spec.securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      spec.scheduler.spec.containers[].securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    onlyAtCreation: true
  - match: {labels: {dask.org/component: worker, dask.org/workergroup-name: "*-default"}}
    kind: DaskCluster
    settings:
      spec.worker.spec.securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      spec.worker.spec.containers[].securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    onlyAtCreation: true
  - match: {labels: {dask.org/component: worker, dask.org/workergroup-name: "*"}}
    kind: DaskWorkerGroup
    settings:
      spec.worker.spec.securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      spec.worker.spec.containers[].securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    onlyAtCreation: true
  - match: {labels: {dask.org/cluster-name: "*", dask.org/component: job-runner}}
    kind: DaskJob
    settings:
      spec.job.spec.securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      spec.job.spec.containers[].securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      spec.cluster.spec.scheduler.spec.securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      spec.cluster.spec.scheduler.spec.containers[].securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      spec.cluster.spec.worker.spec.securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      spec.cluster.spec.worker.spec.containers[].securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    onlyAtCreation: true

# Each worker has a Deployment of its own.
clusters:
  - match: {labels: {dask.org/cluster-name: "*", dask.org/component: worker}}
    labels: [dask.org/cluster-name]
neverEvict:
  - {labels: {dask.org/cluster-name: "*", dask.org/component: [scheduler, job-runner]}}
