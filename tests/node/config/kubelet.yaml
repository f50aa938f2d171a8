apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  anonymous: {enabled: false}
  x509: {clientCAFile: /run/node/certificate}
resolvConf: ""

# Leave the machine alone.
protectKernelDefaults: true
makeIPTablesUtilChains: false
oomScoreAdj: 0
volumePluginDir: /var/lib/kubelet/volume-plugins

# Its swap, free memory and free disk are not the node's concern, and no image can be pulled again.
failSwapOn: false
evictionHard: {memory.available: 0%, nodefs.available: 0%, imagefs.available: 0%}
imageGCHighThresholdPercent: 100
