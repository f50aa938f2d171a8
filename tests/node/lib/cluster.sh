# shellcheck shell=bash
# The control plane, containerd and the kubelet. There is no DNS, kube-proxy or way out of the node.

readonly node_address=10.244.0.1 kubernetes_service=10.96.0.1

create_network() {
  ip link set lo up
  # In place of kube-proxy, the API server itself answers at the `kubernetes` Service's address.
  ip address add "$kubernetes_service/32" dev lo
  ip link add pods type bridge
  # Left to itself, a bridge changes its address as pods come and go.
  ip link set pods address 02:00:00:00:00:01
  ip address add "$node_address/24" dev pods
  ip link set pods up
}

# One self-signed certificate is the CA and the administrator's. rustls refuses a CA as a server's
# certificate, so the API server has its own.
create_credentials() {
  openssl req -x509 -newkey rsa:2048 -nodes -subj /O=system:masters/CN=admin \
    -keyout /run/node/key -out /run/node/certificate 2>/dev/null
  openssl req -x509 -key /run/node/key -subj /CN=kube-apiserver -CA /run/node/certificate -CAkey /run/node/key \
    -addext basicConstraints=CA:FALSE -out /run/node/serving \
    -addext "subjectAltName=IP:$node_address,IP:$kubernetes_service,DNS:kubernetes.default.svc" 2>/dev/null
  {
    kubectl config set-cluster node --server="https://$node_address" --certificate-authority=/run/node/certificate
    kubectl config set-credentials admin --client-certificate=/run/node/certificate --client-key=/run/node/key
    kubectl config set-context node --cluster=node --user=admin
    kubectl config use-context node
  } >/dev/null
}

daemon() { "$@" </dev/null &>"/var/log/$1.log" & }

# start_cluster CONFIG_FOLDER
start_cluster() {
  local image certificate=/run/node/certificate key=/run/node/key
  cp -r "$1" /run/node/config
  create_credentials

  daemon containerd --config /run/node/config/containerd.toml
  daemon etcd --data-dir /var/lib/etcd --unsafe-no-fsync --listen-peer-urls http://127.0.0.1:2380 \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  # Aggregator routing makes the API server call a webhook's Service by its ready endpoints.
  daemon kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address="$node_address" --secure-port=443 \
    --service-cluster-ip-range=10.96.0.0/16 --enable-aggregator-routing --authorization-mode=RBAC \
    --tls-cert-file=/run/node/serving --tls-private-key-file="$key" --client-ca-file="$certificate" \
    --service-account-issuer=https://kubernetes.default.svc \
    --feature-gates=MutatingAdmissionPolicy=true --runtime-config=admissionregistration.k8s.io/v1beta1=true \
    --service-account-key-file="$key" --service-account-signing-key-file="$key" \
    --kubelet-client-certificate="$certificate" --kubelet-client-key="$key" --kubelet-preferred-address-types=InternalIP

  eventually containerd ctr version
  for image in /run/node/images/*.tar; do ctr --namespace k8s.io images import "$image" >/dev/null; done
  eventually "the API server" kubectl get --raw /readyz

  local client=(--kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0)
  daemon kube-controller-manager "${client[@]}" --root-ca-file="$certificate" --flex-volume-plugin-dir=/var/lib/flex
  daemon kube-scheduler "${client[@]}"
  daemon kubelet --kubeconfig="$KUBECONFIG" --config=/run/node/config/kubelet.yaml \
    --hostname-override=node --node-ip="$node_address"
  eventually "the node" kubectl wait node/node --for=condition=Ready --timeout=5s
  eventually "the controllers" kubectl get serviceaccount/default configmap/kube-root-ca.crt
}
