# The image's tag lists what the stand-in for the controller reads across the cluster, after it has its lease.
image: endpoints
build: 1
replicas: 1
strategy: RollingUpdate
# name starts the name of every object. It defaults to the release's.
name: ""
serviceAccount:
  create: true
  name: ""
  hook: false
  # podsUse overrides the account that the pods run as.
  podsUse: ""
rbac:
  create: true
  # suffix renames the roles and bindings, and clusterName the cluster-wide ones.
  suffix: ""
  clusterName: ""
  reads: [endpoints, nodes]
  leaseVerbs: [get, create, update]
  leaseName: ""
  subjectNamespace: ""
  # aggregate has Kubernetes gather the ClusterRole's rules from another, if that one has the label.
  aggregate: false
  labelled: true
