# OT-CONTAINER-KIT/redis-operator at 5dd04e17.
# Image USER: redis and redis-sentinel 1000; redis-exporter root (OT-CONTAINER-KIT/redis at 066d622).
apiVersion: v1
kind: Pod
metadata:
  name: single-0
  labels:
    app: single
    redis_setup_type: standalone
    role: standalone
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: single, uid: 7ab7a207-8da2-4f37-bba2-33d790d569a3, controller: true}
spec:
  containers:
    - name: single
      image: opstree/redis:v7.0.15
      volumeMounts: [{name: single, mountPath: /data}]
    - name: redis-exporter
      image: opstree/redis-exporter:v1.44.0
  volumes:
    - {name: single, persistentVolumeClaim: {claimName: single-single-0}}
    - {name: config, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: pair-0
  labels:
    app: pair
    redis_setup_type: replication
    role: replication
    redis-role: master
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: pair, uid: b44ae935-ed58-4546-a66e-702b1f4be07d, controller: true}
spec:
  containers:
    - name: pair
      image: opstree/redis:v7.0.15
      volumeMounts: [{name: pair, mountPath: /data}]
    - name: redis-exporter
      image: opstree/redis-exporter:v1.44.0
  volumes:
    - {name: pair, persistentVolumeClaim: {claimName: pair-pair-0}}
    - {name: config, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: shards-leader-0
  labels:
    app: shards-leader
    redis_setup_type: cluster
    role: leader
    cluster: shards
    redis-role: master
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: shards-leader, uid: 08096b61-03b0-4b28-8f50-8e99bec4ed04, controller: true}
spec:
  containers:
    - name: shards-leader
      image: opstree/redis:v7.0.15
      volumeMounts: [{name: shards-leader, mountPath: /data}]
    - name: redis-exporter
      image: opstree/redis-exporter:v1.44.0
  volumes:
    - {name: shards-leader, persistentVolumeClaim: {claimName: shards-leader-shards-leader-0}}
    - {name: config, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: shards-follower-0
  labels:
    app: shards-follower
    redis_setup_type: cluster
    role: follower
    cluster: shards
    redis-role: slave
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: shards-follower, uid: e057506a-2f53-4c46-bb52-52212fb1072f, controller: true}
spec:
  containers:
    - name: shards-follower
      image: opstree/redis:v7.0.15
      volumeMounts: [{name: shards-follower, mountPath: /data}]
    - name: redis-exporter
      image: opstree/redis-exporter:v1.44.0
  volumes:
    - {name: shards-follower, persistentVolumeClaim: {claimName: shards-follower-shards-follower-0}}
    - {name: config, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: watch-sentinel-0
  labels:
    app: watch-sentinel
    redis_setup_type: sentinel
    role: sentinel
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: watch-sentinel, uid: b1f99313-f421-44b4-aecd-267a8bb6d177, controller: true}
spec:
  containers:
    - name: watch-sentinel
      image: opstree/redis-sentinel:v7.0.15
  volumes:
    - {name: config, emptyDir: {}}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: Redis
metadata: {name: single}
spec:
  kubernetesConfig: {image: "opstree/redis:v7.0.15"}
  redisExporter: {enabled: true, image: "opstree/redis-exporter:v1.44.0"}
  storage:
    volumeClaimTemplate:
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata: {name: pair}
spec:
  clusterSize: 3
  kubernetesConfig: {image: "opstree/redis:v7.0.15"}
  redisExporter: {enabled: true, image: "opstree/redis-exporter:v1.44.0"}
  storage:
    volumeClaimTemplate:
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisCluster
metadata: {name: shards}
spec:
  clusterSize: 3
  kubernetesConfig: {image: "opstree/redis:v7.0.15"}
  redisExporter: {enabled: true, image: "opstree/redis-exporter:v1.44.0"}
  storage:
    volumeClaimTemplate:
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisSentinel
metadata: {name: watch}
spec:
  clusterSize: 3
  kubernetesConfig: {image: "opstree/redis-sentinel:v7.0.15"}
  redisSentinelConfig: {redisReplicationName: pair}
