# ray-project/kuberay feeaf72fa.
# rayproject/ray has USER 1000 (ray-project/ray 00c1d517d7).
apiVersion: v1
kind: Pod
metadata:
  name: train-head-a1b2c
  labels:
    ray.io/is-ray-node: "yes"
    ray.io/cluster: train
    app.kubernetes.io/created-by: kuberay-operator
    ray.io/node-type: head
    ray.io/group: headgroup
  ownerReferences:
    - {apiVersion: ray.io/v1, kind: RayCluster, name: train, uid: 00000000-0000-4000-8000-d00000000011, controller: true}
spec:
  containers:
    - name: ray-head
      image: rayproject/ray:2.52.0
      volumeMounts:
        - {name: shared-mem, mountPath: /dev/shm}
        - {name: ray-logs, mountPath: /tmp/ray}
    - name: autoscaler
      image: rayproject/ray:2.52.0
      volumeMounts:
        - {name: ray-logs, mountPath: /tmp/ray}
  volumes:
    - {name: shared-mem, emptyDir: {medium: Memory}}
    - {name: ray-logs, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: train-small-worker-d3e4f
  labels:
    ray.io/is-ray-node: "yes"
    ray.io/cluster: train
    app.kubernetes.io/created-by: kuberay-operator
    ray.io/node-type: worker
    ray.io/group: small
  ownerReferences:
    - {apiVersion: ray.io/v1, kind: RayCluster, name: train, uid: 00000000-0000-4000-8000-d00000000012, controller: true}
spec:
  initContainers:
    - name: wait-gcs-ready
      image: rayproject/ray:2.52.0
  containers:
    - name: ray-worker
      image: rayproject/ray:2.52.0
      volumeMounts:
        - {name: shared-mem, mountPath: /dev/shm}
  volumes:
    - {name: shared-mem, emptyDir: {medium: Memory}}
---
apiVersion: v1
kind: Pod
metadata:
  name: fit-g5h6j
  labels:
    ray.io/originated-from-crd: RayJob
    ray.io/originated-from-cr-name: fit
    app.kubernetes.io/created-by: kuberay-operator
  ownerReferences:
    - {apiVersion: batch/v1, kind: Job, name: fit, uid: 00000000-0000-4000-8000-d00000000013, controller: true}
spec:
  restartPolicy: Never
  containers:
    - name: ray-job-submitter
      image: rayproject/ray:2.52.0
---
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: train}
spec:
  enableInTreeAutoscaling: true
  headGroupSpec:
    template:
      spec:
        containers: [{name: ray-head, image: "rayproject/ray:2.52.0"}]
  workerGroupSpecs:
    - groupName: small
      minReplicas: 1
      maxReplicas: 2
      template:
        spec:
          containers: [{name: ray-worker, image: "rayproject/ray:2.52.0"}]
---
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: fit}
spec:
  entrypoint: python fit.py
  clusterSelector: {ray.io/cluster: train}
  submitterPodTemplate:
    spec:
      restartPolicy: Never
      containers: [{name: ray-job-submitter, image: "rayproject/ray:2.52.0"}]
