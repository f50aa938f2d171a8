# The RBAC permissions that each preset needs besides podmend's own. Generated from config/presets.
foundationdb: [{"resource":"foundationdbclusters.apps.foundationdb.org","verbs":["get"]}]
mongodb-community-sources: [{"resource":"mongodbcommunity.mongodbcommunity.mongodb.com","verbs":["get","list","watch"]}]
mysql-operator-sources: [{"resource":"innodbclusters.mysql.oracle.com","verbs":["get","list","watch"]}]
