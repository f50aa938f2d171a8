# kubeflow/spark-operator 38082f33. Spark itself makes the pods.
# apache/spark has USER spark, which is 185 (apache/spark-docker 7f2e1f0).
apiVersion: v1
kind: Pod
metadata:
  name: sum-driver
  labels:
    sparkoperator.k8s.io/launched-by-spark-operator: "true"
    sparkoperator.k8s.io/app-name: sum
    spark-role: driver
  ownerReferences:
    - {apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, name: sum, uid: 00000000-0000-4000-8000-d00000000005, controller: true}
spec:
  restartPolicy: Never
  containers:
    - name: spark-kubernetes-driver
      image: apache/spark:4.0.4
      volumeMounts:
        - {name: spark-local-dir-1, mountPath: /var/data/spark-1}
  volumes:
    - {name: spark-local-dir-1, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: sum-exec-1
  labels:
    sparkoperator.k8s.io/launched-by-spark-operator: "true"
    sparkoperator.k8s.io/app-name: sum
    spark-role: executor
  ownerReferences:
    - {apiVersion: v1, kind: Pod, name: sum-driver, uid: 00000000-0000-4000-8000-d00000000006, controller: true}
spec:
  restartPolicy: Never
  containers:
    - name: spark-kubernetes-executor
      image: apache/spark:4.0.4
      volumeMounts:
        - {name: spark-local-dir-1, mountPath: /var/data/spark-1}
  volumes:
    - {name: spark-local-dir-1, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: nightly-1-driver
  labels:
    sparkoperator.k8s.io/launched-by-spark-operator: "true"
    sparkoperator.k8s.io/app-name: nightly-1
    sparkoperator.k8s.io/scheduled-app-name: nightly
    spark-role: driver
  ownerReferences:
    - {apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, name: nightly-1, uid: 00000000-0000-4000-8000-d00000000007, controller: true}
spec:
  restartPolicy: Never
  containers:
    - name: spark-kubernetes-driver
      image: spark:4.0.4
      volumeMounts:
        - {name: spark-local-dir-1, mountPath: /var/data/spark-1}
  volumes:
    - {name: spark-local-dir-1, emptyDir: {}}
---
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: sum}
spec:
  type: Scala
  mode: cluster
  sparkVersion: 4.0.4
  image: apache/spark:4.0.4
  mainClass: example.Sum
  mainApplicationFile: local:///opt/jobs/sum.jar
  driver: {cores: 1}
  executor: {instances: 1}
---
apiVersion: sparkoperator.k8s.io/v1beta2
kind: ScheduledSparkApplication
metadata: {name: nightly}
spec:
  schedule: "0 2 * * *"
  template:
    type: Scala
    mode: cluster
    sparkVersion: 4.0.4
    image: apache/spark:4.0.4
    mainClass: example.Sum
    mainApplicationFile: local:///opt/jobs/sum.jar
    driver: {cores: 1}
    executor: {instances: 1}
