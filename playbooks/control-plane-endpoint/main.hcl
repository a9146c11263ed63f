playbook {
  description = "Move a kubeadm or sealos cluster to a new endpoint, such as a load balancer, in every place that refers to the old one."
  outage      = "None. No API server restarts, and both endpoints work throughout. Kubelets and kube-proxy restart, and pods keep running."
}

# Look, and refuse if anything is wrong. derived.hcl works out what names the old endpoint.

data "kube_host" "host" {
  hosts = local.everyone
}

data "addresses" "own" {
  hosts = local.everyone
}

check "assert" "kubeadm" {
  description = "Each host is a kubeadm or sealos node, and is in the right group"

  hosts     = local.everyone
  condition = local.me.kubelet != null && (local.me.api_server != null) == contains(local.control_plane, host.name)
  message = (local.me.kubelet == null
    ? "It runs no kubelet that kubeadm has set up. For RKE2 and K3s, see add-tls-san and clb-to-nlb."
    : "The group control_plane must have exactly the hosts that run an API server."
  )
}

data "kube_object" "nodes" {
  via    = local.first
  server = local.direct
  kind   = "Node"
  fields = { ready = "status.conditions[\"type=Ready\"].status" }
}

check "assert" "every_node" {
  description = "The inventory has every node"

  via       = "local"
  condition = length(setsubtract(keys(data.nodes.items), [for h in data.host : h.kubelet.name])) == 0
  message   = "These would be left on the old endpoint. Add them to the group nodes, or delete their Nodes: ${join(", ", setsubtract(keys(data.nodes.items), [for h in data.host : h.kubelet.name]))}."
}

data "kube_object" "cluster_info" {
  via       = local.first
  server    = local.direct
  kind      = "ConfigMap"
  namespace = "kube-public"
  name      = "cluster-info"
  fields    = { server = "data.kubeconfig.clusters[0].cluster.server" }
}

data "kube_object" "proxy" {
  via       = local.first
  server    = local.direct
  kind      = "ConfigMap"
  namespace = "kube-system"
  name      = "kube-proxy"
  required  = false
  fields    = { server = "data[\"kubeconfig.conf\"].clusters[0].cluster.server" }
}

check "kube_allowed" "later" {
  description = "The kubeconfig's user may read what the final checks need"

  via       = local.first
  server    = local.direct
  for_each  = { secrets = "kube-system", configmaps = "", "daemonsets.apps" = "", "deployments.apps" = "", "statefulsets.apps" = "" }
  verb      = "list"
  resource  = each.key
  namespace = each.value
  timeout   = var.preflight_timeout
}

# Some balancers do not lead a server's own traffic back to it, so the operator's view proves nothing.
check "tcp" "reachable" {
  description = "Every node reaches the new endpoint"

  hosts   = local.everyone
  address = var.endpoint
  timeout = var.preflight_timeout
}

data "kube_object" "proxy_pods" {
  via         = local.first
  server      = local.direct
  when        = local.proxy_is_stale
  api_version = "apps/v1"
  kind        = "DaemonSet"
  namespace   = "kube-system"
  name        = "kube-proxy"
  fields      = { for name in local.proxy_variables : name => "spec.template.spec.containers[0].env[\"name=${name}\"].value" }
}

# It has no probe, so it would seem well with its rules frozen.
check "unproxied" "kube_proxy" {
  description = "kube-proxy would not connect to the new endpoint through an HTTP proxy"

  via  = "local"
  when = local.proxy_is_stale
  env  = data.proxy_pods.values
  urls = [local.new_url]
  like = local.old_url
}

check "unproxied" "components" {
  description = "No kubelet, scheduler or controller manager would connect to the new endpoint through an HTTP proxy"

  hosts    = local.everyone
  for_each = local.in_use
  unit     = each.value
  urls     = [local.new_url]
  like     = local.old_url
}

check "kube_rolled_out" "proxy" {
  description = "Every pod of kube-proxy is available"

  via       = local.first
  server    = local.direct
  when      = local.proxy_is_stale
  kind      = "DaemonSet"
  namespace = "kube-system"
  name      = "kube-proxy"
  timeout   = var.preflight_timeout
}

module "san" {
  source = "add-tls-san"
  groups = { servers = [] }
  names  = [local.new_host]

  ca_key_file  = var.ca_key_file
  sign_command = var.sign_command
}

check "kube_ready" "proof" {
  description = "Every node gets an answer from the new endpoint, with its own credentials and from every server behind it"

  hosts      = local.everyone
  kubeconfig = local.me.kubelet.kubeconfig
  server     = local.new_url
  times      = 4 * length(local.control_plane)
  timeout    = var.preflight_timeout
}

# kube-proxy goes first, so that in a rollback the kubelets are back before they must restart it.

step "kube_configmap" "proxy" {
  via       = local.first
  server    = local.direct
  when      = local.proxy_is_stale
  namespace = "kube-system"
  name      = "kube-proxy"
  key       = "kubeconfig.conf"
  set       = { "clusters[0].cluster.server" = local.new_url }
}

step "kube_restart" "proxy_restart" {
  via        = local.first
  server     = local.direct
  when       = local.proxy_is_stale
  kind       = "DaemonSet"
  namespace  = "kube-system"
  name       = "kube-proxy"
  restart_on = [step.proxy]
  timeout    = var.proxy_timeout
}

rolling "workers" {
  hosts = local.workers
  batch = var.batch

  gate "kube_ready" "api" {
    via    = local.first
    server = local.direct
  }
  step "kubeconfig" "workers" {
    for_each  = local.stale
    path      = each.key
    from      = [local.old_host]
    from_port = local.old_port
    to        = local.new_host
    port      = local.new_port
  }
  step "service" "workers_restart" {
    for_each   = local.in_use
    unit       = each.value
    restart_on = [step.workers]
    timeout    = var.node_timeout
  }
  check "kube_node" "workers_back" {
    via       = local.first
    server    = local.direct
    name      = local.me.kubelet.name
    unit      = "kubelet"
    ready     = data.nodes.items[local.me.kubelet.name].ready == "True"
    direction = "both"
    timeout   = var.node_timeout
  }
}

rolling "control_plane" {
  hosts = local.control_plane

  gate "kube_ready" "api" {
    via    = local.first
    server = local.direct
  }
  step "kubeconfig" "control_plane" {
    for_each  = local.stale
    path      = each.key
    from      = [local.old_host]
    from_port = local.old_port
    to        = local.new_host
    port      = local.new_port
  }
  step "service" "control_plane_restart" {
    for_each   = local.in_use
    unit       = each.value
    restart_on = [step.control_plane]
    timeout    = var.node_timeout
  }
  check "kube_node" "control_plane_back" {
    via       = local.first
    server    = local.direct
    name      = local.me.kubelet.name
    unit      = "kubelet"
    ready     = data.nodes.items[local.me.kubelet.name].ready == "True"
    direction = "both"
    timeout   = var.node_timeout
  }
}

step "hosts_entry" "sealos" {
  hosts   = local.sealos
  name    = "apiserver.cluster.local"
  address = local.new_host
}

# The controller manager signs it, so in a rollback that must first be off the new endpoint.
check "kube_signatures" "signed_again" {
  description = "cluster-info is signed with every token that a node could join with"

  via       = local.first
  server    = local.direct
  direction = "rollback"
  timeout   = var.node_timeout
}

checkpoint "nodes" {
  description = "Test the new endpoint from every node, and repoint kube-proxy and each kubeconfig"
}

step "kube_configmap" "kubeadm_config" {
  via       = local.first
  server    = local.direct
  namespace = "kube-system"
  name      = "kubeadm-config"
  key       = "ClusterConfiguration"
  set       = { controlPlaneEndpoint = lower(var.endpoint) }
}

# kubeadm join goes on to this address, whatever it was given. It comes last, because it is where the old one is read from.
step "kube_configmap" "cluster_info" {
  via       = local.first
  server    = local.direct
  namespace = "kube-public"
  name      = "cluster-info"
  key       = "kubeconfig"
  set       = { "clusters[0].cluster.server" = local.new_url }
}

check "kube_signatures" "signed" {
  description = "cluster-info is signed with every token that a node could join with"

  via     = local.first
  server  = local.direct
  timeout = var.node_timeout
}

check "kube_ready" "works" {
  description = "Every node gets an answer from the new endpoint, now that all use it"

  hosts      = local.everyone
  kubeconfig = local.me.kubelet.kubeconfig
  server     = local.new_url
  times      = 4 * length(local.control_plane)
  timeout    = var.preflight_timeout
}

data "kube_mentions" "left" {
  via     = local.first
  server  = local.direct
  when    = local.moving
  address = local.searched
  in      = local.everyone
  timeout = var.node_timeout
}

checkpoint "moved" {
  description = "Repoint kubeadm-config and cluster-info"
}

# A rollback of the finished move starts here.
check "tcp" "old_endpoint" {
  description = "Every node still reaches the old endpoint"

  hosts     = local.everyone
  direction = "rollback"
  address   = trimprefix(local.old_url, "https://")
  timeout   = var.preflight_timeout
}
