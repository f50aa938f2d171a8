operator: Rook Ceph
readFrom: rook/rook (d0c3b9ce6)
caveats:
  - "An OSD on a host disk runs privileged, as root, with hostPath volumes, and Rook has no switch for that: keep it in a namespace of its own at the privileged level."
  - "Only the OSD pod was read; Rook's other daemons are not matched."

kinds:
  - {group: ceph.rook.io, kind: CephCluster, plural: cephclusters}
  - {group: ceph.rook.io, kind: CephFilesystem, plural: cephfilesystems}
  - {group: ceph.rook.io, kind: CephObjectStore, plural: cephobjectstores}

pods:
  - match:
      labels: {app: rook-ceph-osd}
    noSettingFor: "the privileged containers and hostPath volumes of an OSD"
