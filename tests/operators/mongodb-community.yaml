# mongodb/mongodb-kubernetes at 67a92993f. The pod is in tests/corpus, as the older operator makes it.
# Image USER: not read, since the pod sets 2000.
apiVersion: mongodbcommunity.mongodb.com/v1
kind: MongoDBCommunity
metadata: {name: example-mongodb}
spec:
  type: ReplicaSet
  members: 3
  version: 6.0.5
  security: {authentication: {modes: [SCRAM]}}
  users: []
