operator: Elastic Cloud on Kubernetes
readFrom: elastic/cloud-on-k8s (7b93383d8)
caveats:
  - "Elasticsearch 7 starts as root to change the owner of its volumes, so this preset gives it no user."
  - "A securityContext in a podTemplate replaces the operator's as a whole, so repeat fsGroup: 1000 and the seccomp profile in yours."
  - "With set-default-security-context off, as on OpenShift, the platform must assign the user and the fsGroup, and 1000 may be refused."
  - "The operator gives the elasticsearch container no cpu request, so it gets podmend's placeholder request until you size it."
  - "Only Elasticsearch and Kibana pods are matched; Beats and Elastic Agent often need root and hostPath volumes."

kinds:
  - {group: elasticsearch.k8s.elastic.co, kind: Elasticsearch, plural: elasticsearches}
  - {group: kibana.k8s.elastic.co, kind: Kibana, plural: kibanas}
  - {group: agent.k8s.elastic.co, kind: Agent, plural: agents}
  - {group: beat.k8s.elastic.co, kind: Beat, plural: beats}

otherImages: ["*kibana/kibana:*"]

pods:
  - match:
      labels: {common.k8s.elastic.co/type: elasticsearch, elasticsearch.k8s.elastic.co/version: ["6.*", "7.*"]}
    kind: Elasticsearch
    onlyIfMatches: {spec.version: ["[67].*"]}
    operatorSetting: "upgrade Elasticsearch to 8.0 or later, which does not start as root"
  - match:
      labels:
        common.k8s.elastic.co/type: elasticsearch
        elasticsearch.k8s.elastic.co/version: ["8.0.*", "8.1.*", "8.2.*", "8.3.*", "8.4.*", "8.5.*", "8.6.*", "8.7.*"]
    kind: Elasticsearch
    onlyIfMatches: {spec.version: ["8.[0-7].*"]}
    settings:
      spec.nodeSets[].podTemplate.spec.securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 0, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
  - match:
      labels: {common.k8s.elastic.co/type: elasticsearch}
    passes: true
  # Kibana's containers declare user 1000 and lack only runAsNonRoot, which the built-in defaults add.
  - match:
      labels: {common.k8s.elastic.co/type: kibana}
    kind: Kibana
    settings:
      spec.podTemplate.spec.securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}

clusters:
  - match:
      labels: {common.k8s.elastic.co/type: elasticsearch, elasticsearch.k8s.elastic.co/cluster-name: "*"}
    labels: [elasticsearch.k8s.elastic.co/cluster-name]

scratch:
  # Kibana keeps its objects in Elasticsearch.
  - match:
      labels: {common.k8s.elastic.co/type: kibana}
    volumes: [kibana-data]

rules:
  # From 8.0 to 8.7 the image names its user, elasticsearch:root (1000:0), and the operator leaves runAsNonRoot out.
  - name: eck-named-user
    match:
      labels: {common.k8s.elastic.co/type: elasticsearch}
      images:
        - "*elasticsearch/elasticsearch:8.0.*"
        - "*elasticsearch/elasticsearch:8.1.*"
        - "*elasticsearch/elasticsearch:8.2.*"
        - "*elasticsearch/elasticsearch:8.3.*"
        - "*elasticsearch/elasticsearch:8.4.*"
        - "*elasticsearch/elasticsearch:8.5.*"
        - "*elasticsearch/elasticsearch:8.6.*"
        - "*elasticsearch/elasticsearch:8.7.*"
    defaults:
      container:
        securityContext: {runAsUser: 1000, runAsGroup: 0}
