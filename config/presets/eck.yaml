operator: Elastic Cloud on Kubernetes
readFrom: elastic/cloud-on-k8s (7b93383d8)
runAgainstImages: false
caveats:
  - "Before Elasticsearch 8.8 the image's user is a name, so runAsNonRoot stops the pod unless it also has runAsUser: 1000."
  - "Elasticsearch needs neither root nor a capability from 8.0 on; older versions may."
  - "The operator gives the elasticsearch container no cpu request, so it gets podmend's placeholder request until you size it."

pods:
  - match:
      labels: {common.k8s.elastic.co/type: elasticsearch}
    switch: "set the field under spec.nodeSets[].podTemplate on the Elasticsearch resource"
