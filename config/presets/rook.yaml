operator: Rook Ceph
readFrom: rook/rook (d0c3b9ce6)
runAgainstImages: false
caveats:
  - "An OSD on a host disk runs privileged, as root, with hostPath volumes, and Rook has no switch for that: keep it in a namespace of its own at the privileged level."
  - "Only the OSD pod was read; Rook's other daemons are not matched."

pods:
  - match:
      labels: {app: rook-ceph-osd}
