operator: Istio
readFrom: istio/istio (86c9f01fd73)
caveats:
  - "istio-init needs root, NET_ADMIN and NET_RAW to write iptables rules, so no pod that has it meets the baseline level or the restricted level."
  - "Do not remove istio-init with a rule: without the CNI node agent, the pod's traffic would bypass the proxy."
  - "Istio adds its containers at admission, so a workload's template does not show them; podmend check --server-dry-run does."
  - "The proxy's own seccomp profile is Istio's global.proxy.seccompProfile setting."

pods:
  - match:
      containers: [istio-init]
    operatorSetting: "install the Istio CNI node agent and set pilot.cni.enabled: true, so that pods need no istio-init"

scratch:
  - match:
      containers: [istio-proxy]
    volumes: [istio-data, workload-socket, credential-socket, workload-certs, grpc-io-proxyless-bootstrap]
