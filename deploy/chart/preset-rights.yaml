# What each preset reads beyond podmend's standing rights. A preset that is not here needs nothing.
mysql-operator-sources:
  - {resource: innodbclusters.mysql.oracle.com, verbs: [get, list, watch]}
mongodb-community-sources:
  - {resource: mongodbcommunity.mongodbcommunity.mongodb.com, verbs: [get, list, watch]}
foundationdb:
  - {resource: foundationdbclusters.apps.foundationdb.org, verbs: [get]}
