playbook {
  description = "In a rolling block: move an RKE2 or K3s server to another address, and keep the name, ID and data of its etcd member."
  outage = (length(var.servers) > 1 && (!local.has_etcd || !var.allow_outage)
    ? "One server restarts at a time, and the others keep the quorum. Its own clients reconnect."
    : "The API is down while a server restarts, because the control plane has none to spare. Workloads keep running."
  )
}

locals {
  me       = var.servers[host.name]
  members  = { for name, server in var.servers : name => server.etcd if server.etcd != null }
  has_etcd = length(local.members) > 0
}

gate "etcd_quorum" "quorum" {
  when         = local.has_etcd
  members      = local.members
  allow_outage = var.allow_outage
  timeout      = var.timeout
}

# RKE2's old pod answers on loopback for a while after a restart. Only the new one listens where it is registered.
gate "etcd_peers" "peers" {
  when    = local.has_etcd
  members = local.members
  timeout = var.timeout
}

gate "rancher_ready" "ready" {
  for_each = var.servers
  node     = each.value
  timeout  = var.timeout
}

step "etcd_leader_transfer" "leader" {
  temporary = true
  when      = local.me.etcd != null
  members   = local.members
}

step "rancher_config" "config" {
  node = local.me
  set  = var.settings
}

# A server waits at its start until its member has exactly this URL.
step "etcd_peer_urls" "register" {
  when           = local.me.etcd != null
  members        = local.members
  urls           = ["https://${hostport(var.address, 2380)}"]
  before_restart = true
}

step "rancher_restart" "restart" {
  node       = local.me
  restart_on = [step.config, step.register]
  timeout    = var.timeout
}
