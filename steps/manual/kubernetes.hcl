# Points the clusters of a kubeconfig at another server.
step "kubeconfig" "admin" {
  hosts = group.control_plane
  path  = "/etc/kubernetes/admin.conf"
  from  = ["203.0.113.11"]
  to    = "api.example.test"
}

# Edits the YAML under a key, as the `yaml` step edits a file. Undo keeps what others have done to other lines. The journal holds that text.
step "kube_configmap" "proxy" {
  via       = group.control_plane[0]
  namespace = "kube-system"
  name      = "kube-proxy"
  key       = "config.conf"
  set       = { mode = "ipvs" }
}

# After edits, replaces the pods of a workload, and waits for them.
step "kube_restart" "restart" {
  via        = group.control_plane[0]
  kind       = "DaemonSet"
  namespace  = "kube-system"
  name       = "kube-proxy"
  restart_on = [step.proxy]
}

# Sets fields of any object but a Secret. Undo restores those alone, and reports a conflict if someone has changed one since.
# The journal holds their old values.
step "kube_patch" "log_level" {
  via         = group.control_plane[0]
  api_version = "apps/v1"
  kind        = "Deployment"
  namespace   = "shop"
  name        = "web"
  set         = { "spec.template.spec.containers[0].env[\"name=LOG\"].value" = "debug" }
}

# Approves a Node's request for a serving certificate with that address, until its kubelet has one.
step "kube_serving_certificate" "approve" {
  hosts   = group.nodes
  via     = group.control_plane[0]
  name    = host.name
  path    = "/var/lib/kubelet/pki/kubelet-server-current.pem"
  address = host.vars.private_ip
}

# Holds when `/readyz` answers.
check "kube_ready" "api" {
  hosts = group.control_plane
}

# Holds when a Node has a fresh lease, and is as asked.
check "kube_node" "moved" {
  hosts   = group.nodes
  via     = group.control_plane[0]
  name    = host.name
  address = host.vars.private_ip
}

# Holds when the API server reaches the Node's kubelet, as it must for logs and exec.
check "kube_kubelet" "reached" {
  hosts = group.nodes
  via   = group.control_plane[0]
  name  = host.name
}

# Holds when all the workload's pods have its latest template, and are available.
check "kube_rolled_out" "web" {
  via       = group.control_plane[0]
  kind      = "Deployment"
  namespace = "shop"
  name      = "web"
}

# Holds when the login has a right. Steps ask for their own, so this is for what a later check or data block needs.
check "kube_allowed" "logs" {
  via      = group.control_plane[0]
  verb     = "get"
  resource = "nodes/proxy"
}

# Holds when `cluster-info` is signed with every live bootstrap token.
check "kube_signatures" "signed" {
  via = group.control_plane[0]
}

# Any object, or all of a kind. Prefer `fields` to `json`: a saved plan is held to all that was read, and the journal keeps it.
# A Secret can be read only through `fields`, and with `sensitive = true`.
data "kube_object" "nodes" {
  via    = group.control_plane[0]
  kind   = "Node"
  fields = { ready = "status.conditions[\"type=Ready\"].status" }
}

# How a host takes part in a cluster. It uses no API.
data "kube_host" "host" {
  hosts = group.nodes
}

# The files, ConfigMaps and workloads that name an address.
data "kube_mentions" "left" {
  via     = group.control_plane[0]
  address = "old.example.test"
  in      = group.nodes[*].name
}

# What is wrong with a cluster's addresses.
data "kube_diagnosis" "diagnosis" {
  via = "local"
  in  = group.nodes[*].name
}
