# What lets each Docker Official Image run as a non-root user with all capabilities dropped.
# The first variant whose tags match is taken. The facts come from the images' Dockerfiles, entry
# point scripts and their history; none of this was run against the images themselves.
postgres:
  readFrom: docker-library/postgres (6edb0a8)
  program: postgres
  keepsData: true
  dataDirectories:
    - tags: ["9*", "10*", "11*", "12*", "13*", "14*", "15*", "16*", "17*"]
      path: /var/lib/postgresql/data
      variable: PGDATA
      mustOwn: /var/lib/postgresql/data
    - tags: ["*"]
      path: /var/lib/postgresql
      variable: PGDATA
      subdirectories: [data, "18", 18/docker]
      mustOwn: /var/lib/postgresql/18/docker
  variants:
    - tags: ["*alpine*"]
      user: 70
      group: 70
      runsAsUser: true
    - tags: ["*"]
      user: 999
      group: 999
      runsAsUser: true

mysql:
  readFrom: docker-library/mysql (7f30fdb)
  program: mysqld
  keepsData: true
  dataDirectories:
    - {tags: ["*"], path: /var/lib/mysql, option: --datadir}
  variants:
    - tags: ["*oracle*"]
      user: 999
      group: 999
      runsAsUser: true
    # Tags that name Debian, and releases from the time when Debian was the default base.
    - tags: ["*debian*", "*bookworm*", "*bullseye*", "*buster*", "5.5*", "5.6*", "5.7.4", "5.7.5*",
             "5.7.6", "5.7.7*", "5.7.8*", "5.7.9", "5.7.1*", "5.7.2*", "5.7.30", "5.7.31", "5.7.32",
             "5.7.33", "5.7.34", "5.7.35", "5.7.36", "5.7.37", "5.7.38", "8.0.0", "8.0.1*",
             "8.0.2*", "8.0.3", "8.0.4-rc", "8.0.4"]
      user: 999
      group: 999
      runsAsUser: true
      doubt: "The Debian builds create the mysql user without a fixed number, and 999 is the one that a first system user normally gets."
    - tags: ["*"]
      user: 999
      group: 999
      runsAsUser: true

mariadb:
  readFrom: MariaDB/mariadb-docker (1b6429b)
  program: mariadbd
  keepsData: true
  dataDirectories:
    - {tags: ["*"], path: /var/lib/mysql, option: --datadir}
  variants:
    - tags: ["*ubi*"]
      user: 999
      group: 999
      runsAsUser: true
    - tags: ["*"]
      user: 999
      group: 999
      runsAsUser: true
      doubt: "Only the UBI builds fix the number of the mysql user, and in the others 999 is the one that a first system user normally gets."

mongo:
  readFrom: docker-library/mongo (2c69a57)
  program: mongod
  keepsData: true
  dataDirectories:
    - {tags: ["*"], path: /data/db, option: --dbpath}
  variants:
    - tags: ["*windows*", "*nanoserver*"]
      runsAsUser: false
      doubt: "This is a Windows image, which has no numeric UID."
    - tags: ["2*", "3*", "4.1*", "4.*.*", "5.0.0*", "5.0.1", "5.0.1-*", "5.0.2", "5.0.2-*", "5.0.3",
             "5.0.3-*", "5.0.4", "5.0.4-*", "5.0.5", "5.0.5-*", "5.0.6", "5.0.6-*", "5.0.7", "5.0.7-*"]
      user: 999
      group: 999
      runsAsUser: true
      doubt: "Builds from before May 2022 create the mongodb user without a fixed number, and 999 is the one that a first system user normally gets."
    - tags: ["*"]
      user: 999
      group: 999
      runsAsUser: true

redis:
  readFrom: redis/docker-library-redis (e5650da)
  program: redis-server
  keepsData: true
  dataDirectories:
    - {tags: ["*"], path: /data, option: --dir}
  variants:
    # The numbers have been fixed since 4.0.14 and 5.0.5.
    - tags: ["4.0.14-alpine*"]
      user: 999
      group: 1000
      runsAsUser: true
    - tags: ["4.0.14*"]
      user: 999
      group: 999
      runsAsUser: true
    - tags: ["3*alpine*", "4.0.*alpine*", "5.0.0-alpine*", "5.0.1-alpine*", "5.0.2-alpine*",
             "5.0.3-alpine*", "5.0.4-alpine*"]
      user: 100
      group: 101
      runsAsUser: true
      doubt: "Alpine builds from before August 2019 create the redis user without a fixed number, and 100 is the one that a first system user normally gets."
    - tags: ["*alpine*"]
      user: 999
      group: 1000
      runsAsUser: true
    - tags: ["2*", "3", "3.*", "3-*", "4.0.*", "5.0.0*", "5.0.1", "5.0.1-*", "5.0.2*", "5.0.3*", "5.0.4*"]
      user: 999
      group: 999
      runsAsUser: true
      doubt: "Builds from before August 2019 create the redis user without a fixed number, and 999 is the one that a first system user normally gets."
    - tags: ["*"]
      user: 999
      group: 999
      runsAsUser: true

rabbitmq:
  readFrom: docker-library/rabbitmq (9193c1d)
  program: rabbitmq-server
  keepsData: true
  dataDirectories:
    - {tags: ["*"], path: /var/lib/rabbitmq, variable: RABBITMQ_MNESIA_BASE, subdirectories: [mnesia]}
  variants:
    - tags: ["3.6*alpine*", "3.7.*alpine*"]
      user: 100
      group: 101
      runsAsUser: true
      doubt: "Releases before 3.7.10 create the rabbitmq user without a fixed number, and 100 is the one that later Alpine builds use."
    - tags: ["*alpine*"]
      user: 100
      group: 101
      runsAsUser: true
    - tags: ["3.4*", "3.5*", "3.6*", "3.7.*"]
      user: 999
      group: 999
      runsAsUser: true
      doubt: "Releases before 3.7.10 create the rabbitmq user without a fixed number, and 999 is the one that later builds use."
    - tags: ["*"]
      user: 999
      group: 999
      runsAsUser: true

cassandra:
  readFrom: docker-library/cassandra (7b9da8f)
  program: cassandra
  keepsData: true
  dataDirectories:
    - {tags: ["*"], path: /var/lib/cassandra}
  variants:
    - tags: ["2.0*", "2.1.*", "2.2.*", "3.0.0", "3.0.1"]
      user: 999
      group: 999
      runsAsUser: true
      doubt: "Builds from before January 2016 do not fix the number of the cassandra user, and 999 is the one that later builds use."
    - tags: ["*"]
      user: 999
      group: 999
      runsAsUser: true

nginx:
  readFrom: nginx/docker-nginx (0d7f438)
  program: nginx
  # The pid file is /run/nginx.pid. Older releases name it through /var/run, which links to /run.
  variants:
    - tags: ["1.6*", "1.7*", "1.8*", "1.9*", "1.10*", "1.11*", "1.12*", "1.13*", "1.14*", "1.15*"]
      user: 101
      group: 101
      runsAsUser: false
      writablePaths: [/var/cache/nginx, /run]
      ports: [80]
      doubt: "Releases before 1.16 do not fix the number of the nginx user, and 101 is the one that later builds use."
    - tags: ["*"]
      user: 101
      group: 101
      runsAsUser: false
      writablePaths: [/var/cache/nginx, /run]
      ports: [80]

httpd:
  readFrom: docker-library/httpd (9b63b37)
  program: httpd-foreground
  # The pid file goes to the logs folder, which belongs to root. The logs go to stdout and stderr.
  variants:
    - tags: ["2.2*alpine*", "2.4.2*alpine*", "2.4.3*alpine*", "2.4.4*alpine*", "2.4.50*alpine*"]
      user: 82
      group: 82
      runsAsUser: false
      writablePaths: [/usr/local/apache2/logs]
      ports: [80]
      doubt: "Releases before 2.4.51 run their workers as daemon, and 82 is the www-data user that later builds use."
    - tags: ["*alpine*"]
      user: 82
      group: 82
      runsAsUser: false
      writablePaths: [/usr/local/apache2/logs]
      ports: [80]
    - tags: ["2.2*", "2.4.1*", "2.4.2*", "2.4.3*", "2.4.4*", "2.4.50*"]
      user: 33
      group: 33
      runsAsUser: false
      writablePaths: [/usr/local/apache2/logs]
      ports: [80]
      doubt: "Releases before 2.4.51 run their workers as daemon, and 33 is the www-data user that later builds use."
    - tags: ["*"]
      user: 33
      group: 33
      runsAsUser: false
      writablePaths: [/usr/local/apache2/logs]
      ports: [80]

wordpress:
  readFrom: docker-library/wordpress (bf223d1)
  program: apache2-foreground
  # The php base image gives Apache's run, lock and log folders to www-data. FPM listens on 9000.
  dataDirectories:
    - {tags: ["*"], path: /var/www/html}
  variants:
    # The cli tags are built on Alpine, although they do not say so.
    - tags: ["cli*"]
      user: 82
      group: 82
      runsAsUser: true
    - tags: ["*alpine*"]
      user: 82
      group: 82
      runsAsUser: false
    - tags: ["*fpm*"]
      user: 33
      group: 33
      runsAsUser: false
    - tags: ["*"]
      user: 33
      group: 33
      runsAsUser: false
      ports: [80]

memcached:
  readFrom: docker-library/memcached (53ac0ec)
  program: memcached
  variants:
    - tags: ["1.4*alpine*", "1.5.0-alpine", "1.5.1-alpine", "1.5.2-alpine", "1.5.3-alpine", "1.5.4-alpine",
             "1.5.5-alpine", "1.5.6-alpine", "1.5.7-alpine", "1.5.8-alpine", "1.5.9-alpine"]
      user: 1000
      group: 1000
      runsAsUser: true
      doubt: "Alpine releases before 1.5.10 create the memcache user without a fixed number, and 1000 is the one that a first ordinary user normally gets."
    - tags: ["1.4*", "1.5.0", "1.5.1", "1.5.2", "1.5.3", "1.5.4", "1.5.5", "1.5.6", "1.5.7", "1.5.8", "1.5.9"]
      user: 999
      group: 999
      runsAsUser: true
      doubt: "Releases before 1.5.10 create the memcache user without a fixed number, and 999 is the one that a first system user normally gets."
    - tags: ["*"]
      user: 11211
      group: 11211
      runsAsUser: true

haproxy:
  readFrom: docker-library/haproxy (ec437dd)
  program: haproxy
  # The image has no default configuration, so it has no default port.
  variants:
    - tags: ["1", "1.*", "1-*", "2.0*", "2.1*", "2.2*", "2.3*"]
      user: 99
      group: 99
      runsAsUser: false
      doubt: "Releases before 2.4 start as root, and only their builds since December 2020 have the haproxy user with UID 99."
    - tags: ["*"]
      user: 99
      group: 99
      runsAsUser: true
