playbook {
  description = "Give Kubernetes nodes their private address as InternalIP, and keep a public way in to the API."
  outage = join(" ", compact([
    "Pods keep running. A node's logs and exec are away while its kubelet restarts.",
    local.sets_network ? local.gap : "",
    length(local.control_plane) == 0 ? "" : "API servers restart one at a time, so the API is away unless a balancer has another to send its clients to.",
  ]))
}

# Look, and refuse if anything is wrong. derived.hcl works out the settings.

data "kube_host" "host" {
  hosts = distinct([for h in concat(group.nodes, try(group.control_plane, []), try(group.servers, [])) : h.name])
}

data "addresses" "own" {
  hosts = group.nodes
}

check "assert" "private_address" {
  description = "Each node is in the private network"

  hosts     = group.nodes
  condition = length(local.candidates[host.name]) == 1
  message   = <<-END
    The node needs exactly one private address, and has ${length(local.candidates[host.name])} that match ${try(host.vars.private_ip, coalesce(var.private_cidr, "nothing"))}.
    Its addresses are ${join(", ", data.own[host.name].ips)}. Attach it to the network, or give --var private_cidr=NETWORK, or set private_ip in its vars.
  END
}

check "assert" "known" {
  description = "Each node has a running kubelet of a known installer"

  hosts     = group.nodes
  condition = local.me.installer != "" && (local.me.kubelet != null || !contains(local.kubeadm, host.name))
  message   = local.me.installer == "" ? "It has no files of kubeadm, sealos, RKE, RKE2 or K3s. Take it out of the group nodes." : "Its kubelet is not running. Start it first."
}

check "assert" "flag" {
  description = "Each kubelet's --node-ip can be set"

  hosts     = local.kubeadm
  condition = local.me.kubelet.flag_file != ""
  message   = "The kubelet runs with --node-ip=${local.me.kubelet.node_ip}, and none of its unit's files says so. Write the address out in the flag, restart the kubelet, and try again."
}

check "assert" "api_access" {
  description = "There is an administrator's kubeconfig"

  via       = "local"
  condition = local.uses_api || length(local.ours) == 0
  message   = "No host has one. Put a control-plane host in the group nodes, control_plane or servers, or give --var admin_kubeconfig=PATH."
}

data "rancher_node" "rancher" {
  hosts = local.rancher
  unit  = try(host.vars.rancher_unit, "")
}

check "assert" "only_agents" {
  description = "No RKE2 or K3s server would change its address"

  hosts     = local.rancher
  condition = !data.rancher[host.name].is_server || local.flag_stays
  message   = <<-END
    It is a server, and this playbook moves only agents. Move it to the group servers.
    %{if data.rancher[host.name].etcd_id != ""~}
    A server with embedded etcd would not start with another node-ip. Replace the servers one at a time: delete its Node while it still runs, stop it, run its killall script, and move its server/db aside.
    Then set node-ip, token, and server to another server's URL, without which it would found a new cluster, and start it.
    %{else~}
    To change its address, add its public one with add-tls-san, then set node-ip and restart it. Its API is away meanwhile.
    %{endif~}
  END
}

check "assert" "api_listens" {
  description = "Each API server listens on its private address"

  hosts     = local.control_plane
  condition = contains(["", local.private_ip], local.server.bind_address)
  message   = "It has --bind-address=${local.server.bind_address}, so it could not serve both networks. Take that flag out of ${local.server.manifest} first."
}

check "assert" "same_family" {
  description = "Each API server keeps its family of address"

  hosts     = local.control_plane
  condition = strcontains(local.private_ip, ":") == strcontains(local.server.advertise_address, ":")
  message   = "It advertises ${local.server.advertise_address}, and would not start with ${local.private_ip}: the address must be of the same IP family as the cluster's Services. Choose a private network of that family."
}

data "certificate" "certificate" {
  hosts = local.control_plane
  path  = local.server.cert_file
}

data "kube_object" "nodes" {
  via        = local.api
  when       = local.uses_api
  kubeconfig = local.kubeconfig
  kind       = "Node"
  fields = {
    provider = "spec.providerID"
    ready    = "status.conditions[\"type=Ready\"].status"
    internal = "status.addresses[\"type=InternalIP\"].address"

    addresses = "status.addresses"
  }
}

data "kube_object" "kubeadm_config" {
  via        = local.api
  when       = length(local.control_plane) > 0
  kubeconfig = local.kubeconfig
  kind       = "ConfigMap"
  namespace  = "kube-system"
  name       = "kubeadm-config"
  fields     = { flags = "data.ClusterConfiguration.apiServer.extraArgs" }
}

check "assert" "not_pinned" {
  description = "kubeadm-config does not fix the advertised address"

  via       = "local"
  when      = local.moves_api
  condition = !strcontains(data.kubeadm_config.values.flags, "\"advertise-address\"")
  message   = "Its apiServer.extraArgs has advertise-address, which the next upgrade would put back. Take that out first, with: kubectl -n kube-system edit configmap kubeadm-config"
}

data "kube_object" "hcloud" {
  via         = local.api
  when        = local.uses_api
  for_each    = ["Deployment", "DaemonSet"]
  kubeconfig  = local.kubeconfig
  api_version = "apps/v1"
  kind        = each.key
  namespace   = "kube-system"
  name        = local.hcloud
  required    = false
  fields      = { network = "${local.hcloud_env}[\"name=HCLOUD_NETWORK\"]", env_from = "${local.hcloud_env}From" }
}

check "assert" "provider" {
  description = "Hetzner's controller can find each node"

  hosts     = local.hcloud_kind == "" ? [] : local.ours
  condition = can(regex("^$|^hcloud://[0-9]+$", data.nodes.items[local.node_name].provider))
  message   = <<-END
    Its providerID is ${try(data.nodes.items[local.node_name].provider, "unknown")}, which is not that of a Hetzner cloud server, so the controller gives it no address in the network.
    A providerID cannot change. If it is such a server, drain it, delete its Node and let it register again with cloud-provider=external.
  END
}

check "assert" "network" {
  description = "Hetzner's network is known"

  via       = "local"
  when      = local.sets_network
  condition = var.hcloud_network != ""
  message   = "${local.hcloud} reports an InternalIP only with HCLOUD_NETWORK. Give --var hcloud_network=NAME."
}

check "assert" "every_node" {
  description = "The group nodes has every node that the change touches"

  via       = "local"
  when      = local.sets_network || local.moves_api
  condition = length(local.unlisted) == 0
  message = join(" ", [
    local.sets_network ? "HCLOUD_NETWORK touches every node, and the controller does not start on one outside the network." : "Pods on every node will dial the API servers at their private addresses.",
    "Add these to the group nodes, or delete their Nodes: ${join(", ", local.unlisted)}.",
  ])
}

check "kube_node" "alive" {
  description = "Each kubelet renews its lease"

  hosts      = local.ours
  via        = local.api
  kubeconfig = local.kubeconfig
  name       = local.node_name
  unit       = local.unit
  timeout    = var.preflight_timeout
}

check "kube_allowed" "reach_kubelets" {
  description = "The login may ask a kubelet through the API"

  via        = local.api
  when       = length(local.kubeadm) > 0
  kubeconfig = local.kubeconfig
  verb       = "get"
  resource   = "nodes/proxy"
  timeout    = var.preflight_timeout
}

# It must answer there already. One that is bound to its old address, as kubespray's can be, would not follow the move.
check "tcp" "kubelets_reachable" {
  description = "Each API server reaches each kubelet on the private network"

  hosts    = local.api_servers
  for_each = [for name in local.kubeadm : local.private_ips[name]]
  address  = hostport(each.key, 10250)
  timeout  = var.preflight_timeout
}

check "tcp" "api_reachable" {
  description = "Each node reaches each API server on the private network"

  hosts    = local.kubeadm
  for_each = [for name in local.control_plane : hostport(local.private_ips[name], data.host[name].api_server.port)]
  address  = each.key
  timeout  = var.preflight_timeout
}

# Certificates come first, and keep their old names. An API server reloads its own.

step "certificate" "api_certificate" {
  hosts    = local.control_plane
  path     = local.server.cert_file
  ca_cert  = local.ca_file
  ca_key   = local.ca_key
  add_sans = [local.private_ip]
}

step "kube_configmap" "kubeadm_config" {
  description = "Have kubeadm put both addresses in any certificate that it makes"

  via        = local.api
  when       = length(local.control_plane) > 0
  kubeconfig = local.kubeconfig
  namespace  = "kube-system"
  name       = "kubeadm-config"
  key        = "ClusterConfiguration"
  add        = { "apiServer.certSANs" = local.api_sans }
}

check "tls" "api_serves" {
  description = "Each API server serves its private address"

  hosts   = local.control_plane
  address = hostport(local.private_ip, local.server.port)
  ca_cert = local.ca_file
  timeout = var.node_timeout
}

rolling "kubelet_certificates" {
  hosts = [for name in local.kubeadm : name if data.host[name].kubelet.given_cert != ""]
  batch = var.batch

  gate "kube_node" "alive" {
    via        = local.api
    kubeconfig = local.kubeconfig
    name       = local.node_name
    unit       = local.unit
    ready      = local.was_ready
    timeout    = var.node_timeout
  }
  step "certificate" "kubelet_certificate" {
    path     = local.me.kubelet.given_cert
    ca_cert  = try(host.vars.kubelet.ca_cert, local.ca_file)
    ca_key   = try(host.vars.kubelet.ca_key, local.ca_key)
    ca_host  = try(host.vars.kubelet.ca_host, local.api_servers[0], host.name)
    add_sans = [local.private_ip]
  }
  step "service" "certificate_restart" {
    unit       = local.unit
    restart_on = [step.kubelet_certificate]
    timeout    = var.node_timeout
  }
}

checkpoint "certificates" {
  description = "Add the private address to the certificates of API servers and kubelets"
}

# Under Hetzner's controller, a kubelet can only choose among the addresses that it reports.

checkpoint "all_nodes" {
  description = "Ask before touching every node"
  when        = local.sets_network
  confirm = join(" ", compact([
    "Setting HCLOUD_NETWORK touches all nodes at once: each gains an InternalIP, and the API servers dial that from then on.",
    "The controller also attaches the load balancers that it manages to the network, and lists their private addresses in their Services.", local.gap, "Go on?",
  ]))
}

step "kube_patch" "hcloud_network" {
  description = "This touches all nodes at once"

  via         = local.api
  when        = local.sets_network
  kubeconfig  = local.kubeconfig
  api_version = "apps/v1"
  kind        = local.hcloud_kind
  namespace   = "kube-system"
  name        = local.hcloud
  set         = local.hcloud_settings
}

check "kube_rolled_out" "hcloud" {
  via        = local.api
  when       = local.sets_network
  kubeconfig = local.kubeconfig
  kind       = local.hcloud_kind
  namespace  = "kube-system"
  name       = local.hcloud
  direction  = "both"
  timeout    = var.node_timeout
}

check "kube_node" "reported" {
  description = "Hetzner's controller reports each private address"

  hosts      = local.hcloud_kind == "" ? [] : local.ours
  via        = local.api
  kubeconfig = local.kubeconfig
  name       = local.node_name
  unit       = local.unit
  address    = local.private_ip
  timeout    = var.node_timeout
}

rolling "kubelets" {
  hosts = local.ours
  batch = var.batch

  gate "kube_node" "alive" {
    via        = local.api
    kubeconfig = local.kubeconfig
    name       = local.node_name
    unit       = local.unit
    ready      = local.was_ready
    timeout    = var.node_timeout
  }
  step "env" "flag" {
    when   = try(!local.me.kubelet.flag_in_unit, false)
    path   = local.me.kubelet.flag_file
    syntax = "systemd"
    set    = { (local.me.kubelet.flag_key) = local.node_ip }
  }
  step "unit" "unit_flag" {
    when = try(local.me.kubelet.flag_in_unit, false)
    path = local.me.kubelet.flag_file
    set  = { (local.me.kubelet.flag_key) = local.node_ip }
  }
  step "kubeconfig" "own_api" {
    when = try(contains(local.on_old, local.me.kubelet.kubeconfig), false)
    path = local.me.kubelet.kubeconfig
    from = [local.server.advertise_address]
    to   = local.private_ip
  }
  step "rancher_config" "node_ip" {
    when = contains(local.rancher, host.name)
    node = data.rancher[host.name]
    set  = { node-ip = local.node_ip }
  }
  step "service" "restart" {
    unit       = local.unit
    restart_on = [step.flag, step.unit_flag, step.own_api, step.node_ip]
    timeout    = var.node_timeout
  }
  step "kube_serving_certificate" "approve" {
    via        = local.api
    when       = try(local.me.kubelet.requested_cert != "", false)
    kubeconfig = local.kubeconfig
    name       = local.node_name
    path       = local.me.kubelet.requested_cert
    address    = local.private_ip
    restart_on = [step.flag, step.unit_flag, step.own_api, step.node_ip]
    timeout    = var.node_timeout
  }
  check "kube_node" "moved" {
    description = "The Node has the private address"

    via        = local.api
    kubeconfig = local.kubeconfig
    name       = local.node_name
    unit       = local.unit
    address    = local.private_ip
    timeout    = var.node_timeout
  }
  check "kube_kubelet" "reached" {
    description = "The API server reaches the kubelet"

    via        = local.api
    when       = contains(local.kubeadm, host.name)
    kubeconfig = local.kubeconfig
    name       = local.node_name
    timeout    = var.node_timeout
  }
}

checkpoint "nodes" {
  description = "Give each kubelet its private address"
}

# kubeadm makes every manifest of a node from the address in this annotation, etcd's too.

rolling "advertise" {
  hosts = local.control_plane

  gate "kube_ready" "ready" {
    for_each = local.api_servers
    via      = each.key
    server   = "https://${hostport(data.host[each.key].api_server.advertise_address, data.host[each.key].api_server.port)}"
    timeout  = var.node_timeout
  }
  # These go first, because they crash while their API server is away, and the kubelet then holds them back.
  step "kubeconfig" "component" {
    for_each = [for name in ["controller-manager", "scheduler"] : name if contains(local.on_old, "/etc/kubernetes/${name}.conf")]
    path     = "/etc/kubernetes/${each.key}.conf"
    from     = [local.server.advertise_address]
    to       = local.private_ip
  }
  step "service" "component_restart" {
    for_each   = [for name in ["controller-manager", "scheduler"] : name if contains(local.on_old, "/etc/kubernetes/${name}.conf")]
    unit       = "pod:/etc/kubernetes/manifests/kube-${each.key}.yaml"
    restart_on = [step.component]
    timeout    = var.node_timeout
  }
  step "yaml" "advertise" {
    path = local.server.manifest
    set = merge({ for key in local.server.probe_hosts : key => local.private_ip }, {
      "spec.containers[0].command[\"--advertise-address\"]"                                       = local.private_ip
      "metadata.annotations[\"kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint\"]" = hostport(local.private_ip, local.server.port)
    })
  }
  step "service" "api_restart" {
    unit       = "pod:${local.server.manifest}"
    restart_on = [step.advertise]
    timeout    = var.node_timeout
  }
}

check "kube_node" "all_moved" {
  description = "Every Node has its private address"

  hosts      = local.ours
  via        = local.api
  kubeconfig = local.kubeconfig
  name       = local.node_name
  unit       = local.unit
  address    = local.private_ip
  timeout    = var.node_timeout
}

check "kube_kubelet" "all_reached" {
  description = "The API server reaches every kubelet"

  hosts      = [for name in local.kubeadm : name if local.moves_api]
  via        = local.api
  kubeconfig = local.kubeconfig
  name       = local.node_name
  timeout    = var.node_timeout
}

check "tls" "way_in" {
  description = "Each API server answers on its private address, and still on the one that it had"

  hosts     = local.control_plane
  for_each  = distinct([local.private_ip, local.server.bind_address == "" ? local.server.advertise_address : local.private_ip])
  address   = hostport(each.key, local.server.port)
  cert_file = local.server.cert_file
  timeout   = var.node_timeout
}

checkpoint "private" {
  description = "Have each API server advertise its private address"
}
