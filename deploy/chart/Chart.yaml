apiVersion: v2
name: podmend
description: Mends operators' pods at admission, so that Pod Security `restricted` can be enforced
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
keywords: [admission, webhook, pod-security, operator]
