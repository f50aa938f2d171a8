# These are the RBAC permissions that each preset needs in addition to those that podmend always has.
# A preset that is not listed here needs no additional permissions.
mysql-operator-sources:
  - {resource: innodbclusters.mysql.oracle.com, verbs: [get, list, watch]}
mongodb-community-sources:
  - {resource: mongodbcommunity.mongodbcommunity.mongodb.com, verbs: [get, list, watch]}
foundationdb:
  - {resource: foundationdbclusters.apps.foundationdb.org, verbs: [get]}
