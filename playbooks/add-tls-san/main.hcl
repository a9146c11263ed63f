playbook {
  description = "Add names (SANs) to the certificates of a kubeadm, sealos, RKE2 or K3s control plane. Uses the group control_plane or, on RKE2 and K3s, the group servers."
  outage = (length(local.rancher) == 0 ? "None. An API server takes in its new certificate without a restart." : local.no_spare
    ? "The API is down while a server restarts, because the control plane has none to spare. Workloads keep running."
    : local.drains ? "None for new connections. Each server leaves the balancers before it restarts. Open watches reconnect."
    : "None. One server restarts at a time, and the others keep the quorum. Its own clients reconnect."
  )
}

locals {
  # The group servers is taken to be Rancher's without a look, because a module that follows a change cannot know what a look will find.
  servers = [for h in try(group.servers, []) : h.name]
  others  = length(local.servers) > 0 ? [] : [for h in try(group.control_plane, group.servers) : h.name]
  kubeadm = [for name in local.others : name if data.host[name].api_server != null]
  rancher = concat(local.servers, [for name in local.others : name if data.host[name].api_server == null])
  server  = data.host[host.name].api_server

  me       = data.node[host.name]
  members  = { for name, node in data.node : name => node.etcd if node.etcd != null }
  has_etcd = length(local.members) > 0
  no_spare = local.has_etcd ? length(local.members) < 3 : length(local.rancher) == 1

  # Draining the only server would just make its outage longer.
  drains   = length(local.rancher) > 1 && (var.drain.clb != "" || length(var.drain.target_groups) > 0)
  instance = try(var.drain.instances[host.name], host.vars.instance_id, "")
}

data "kube_host" "host" {
  hosts = local.others
}

data "rancher_node" "node" {
  hosts = local.rancher
  unit  = try(host.vars.rancher_unit, "")
}

data "aws_account" "aws" {
  via     = "local"
  when    = local.drains
  region  = var.drain.region
  profile = var.drain.profile
}

check "assert" "server" {
  description = "Each host is a server whose certificate can change"

  hosts     = local.rancher
  condition = local.me.is_server && !local.me.static
  message = (local.me.is_server
    ? "Its serving secret has the annotation listener.cattle.io/static=true, so no name is ever added. Replace that certificate yourself, or remove the annotation."
    : "It runs ${local.me.unit}, which is an agent. Take it out of the group servers."
  )
}

check "assert" "name_fits" {
  description = "Each server's version can store names of this length"

  hosts     = local.rancher
  condition = alltrue([for name in var.names : length(name) <= local.me.longest_name])
  message   = "Its supervisor cannot store a name of more than ${local.me.longest_name} characters. Upgrade ${local.me.distribution} ${local.me.version} to the last patch of its series, or use a shorter name of your own."
}

check "assert" "instance" {
  description = "Each server's instance ID is known"

  hosts     = local.rancher
  when      = local.drains
  condition = local.instance != ""
  message   = "To drain it, set instance_id in the host's vars."
}

check "rancher_ready" "ready" {
  description = "Every server is ready"

  hosts   = local.rancher
  node    = local.me
  timeout = var.preflight_timeout
}

check "etcd_health" "healthy" {
  description = "Every etcd member is a healthy voter"

  via     = "local"
  when    = local.has_etcd
  members = local.members
  timeout = var.preflight_timeout
}

watch "etcd_read" "reads" {
  description = "etcd answers linearizable reads"

  via     = "local"
  when    = local.has_etcd
  members = local.members
  timeout = "5s"
  max_gap = local.no_spare ? var.node_timeout : var.max_gap
}

checkpoint "outage" {
  description = "Check that the servers can be restarted"
  when        = local.no_spare
  confirm     = "The control plane has no server to spare, so the API will be down during each restart, usually for a minute or two. Accept that?"
}

# kubeadm and sealos. An API server watches its certificate's file.

step "certificate" "api_certificate" {
  hosts    = local.kubeadm
  path     = local.server.cert_file
  ca_cert  = local.server.ca_file
  ca_key   = coalesce(var.ca_key_file, "${trimsuffix(local.server.ca_file, ".crt")}.key")
  ca_host  = var.ca_key_file == "" ? host.name : "local"
  add_sans = var.names

  sign_command = var.sign_command
}

step "kube_configmap" "kubeadm_config" {
  description = "Have kubeadm put the names in any certificate that it generates"

  hosts     = slice(local.kubeadm, 0, min(1, length(local.kubeadm)))
  server    = "https://${hostport(local.server.advertise_address, local.server.port)}"
  namespace = "kube-system"
  name      = "kubeadm-config"
  key       = "ClusterConfiguration"
  add       = { "apiServer.certSANs" = var.names }
}

check "tls" "api_serves" {
  description = "Each API server serves the certificate that is on disk"

  hosts     = local.kubeadm
  address   = hostport(local.server.advertise_address, local.server.port)
  cert_file = local.server.cert_file
  direction = "both"
  timeout   = "3m"
}

# RKE2 and K3s.

# A group that goes by its balancer's health checks would replace a server that restarts.
step "aws_suspend" "hold_still" {
  temporary = true
  via       = "local"
  when      = local.drains && var.drain.autoscaling_group != ""
  account   = data.aws
  group     = var.drain.autoscaling_group
  processes = ["HealthCheck", "ReplaceUnhealthy"]
}

step "etcd_snapshot" "snapshot" {
  hosts   = slice(keys(local.members), 0, local.has_etcd ? 1 : 0)
  member  = local.me.etcd
  timeout = "1h"
}

# The names go into etcd's certificates too, so each restart takes a member with it.

rolling "add" {
  hosts = local.rancher

  gate "etcd_quorum" "quorum" {
    when         = local.has_etcd
    members      = local.members
    allow_outage = local.no_spare
    timeout      = var.node_timeout
  }
  gate "rancher_ready" "servers" {
    for_each = data.node
    node     = each.value
    timeout  = var.node_timeout
  }
  gate "aws_target_health" "clb" {
    via       = "local"
    when      = local.drains && var.drain.clb != ""
    account   = data.aws
    clb       = var.drain.clb
    instances = [local.instance]
    timeout   = var.balancer_timeout
  }
  gate "aws_target_health" "nlb" {
    via          = "local"
    for_each     = local.drains ? var.drain.target_groups : []
    account      = data.aws
    target_group = each.key
    instances    = [local.instance]
    timeout      = var.balancer_timeout
  }

  step "aws_drain" "drain_clb" {
    temporary = true
    via       = "local"
    when      = local.drains && var.drain.clb != ""
    account   = data.aws
    clb       = var.drain.clb
    instance  = local.instance
    timeout   = var.balancer_timeout
  }
  step "aws_drain" "drain_nlb" {
    temporary    = true
    via          = "local"
    for_each     = local.drains ? var.drain.target_groups : []
    account      = data.aws
    target_group = each.key
    instance     = local.instance
    timeout      = var.balancer_timeout
  }
  step "etcd_leader_transfer" "leader" {
    temporary = true
    when      = local.me.etcd != null
    members   = local.members
  }

  step "rancher_config" "tls_san" {
    node = local.me
    add  = { tls-san = var.names }
  }
  step "rancher_restart" "restart" {
    node       = local.me
    names      = var.names
    restart_on = [step.tls_san]
    timeout    = var.node_timeout
  }
  check "rancher_ready" "back" {
    node      = local.me
    direction = "both"
    timeout   = var.node_timeout
  }

  step "rancher_certificate" "supervisor" {
    node     = local.me
    names    = concat(local.me.names, var.names)
    patience = var.patience
    timeout  = var.node_timeout
  }
  check "rancher_ready" "serves" {
    description = "Each port serves both the old and the new names"

    node    = local.me
    names   = concat(local.me.names, var.names)
    timeout = var.node_timeout
  }
}

check "rancher_ready" "all_serve" {
  description = "Each port of every server serves both the old and the new names"

  hosts   = local.rancher
  node    = local.me
  names   = concat(local.me.names, var.names)
  timeout = var.node_timeout
}

checkpoint "added" {
  description = "Add the names to every server's certificates"
}
