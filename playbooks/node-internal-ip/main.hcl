playbook {
  description = "Give Kubernetes nodes their private address as InternalIP, and keep public access to the API."
  outage = local.launched ? "" : join(" ", compact([
    "Pods keep running. A node's logs and exec are away while its kubelet restarts.",
    local.sets_network ? local.gap : "",
    length(concat(local.control_plane, local.rke_control_plane)) == 0 ? "" : "API servers restart one at a time, so the API is away unless a balancer has another to send its clients to.",
  ]))
}

# Look, and refuse if anything is wrong. derived.hcl works out the settings.

data "kube_host" "host" {
  hosts = distinct([for h in concat(group.nodes, try(group.control_plane, []), try(group.servers, [])) : h.name])
}

# RKE has a kubelet on every host, whatever its role.
data "kube_host" "etcd_host" {
  hosts = anytrue([for h in data.host : h.installer == "rke"]) ? [for h in try(group.etcd, []) : h if !contains(keys(data.host), h.name)] : []
}

data "addresses" "own" {
  hosts = local.names
}

check "assert" "private_address" {
  description = "Each node is in the private network"

  hosts     = local.names
  condition = length(local.candidates[host.name]) == 1
  message   = <<-END
    The node needs exactly one private address, and has ${length(local.candidates[host.name])}${try(" that match ${try(host.vars.private_ip, coalesce(var.private_cidr))}", "")}.
    Its addresses are ${join(", ", data.own[host.name].ips)}. Attach it to the network, or give --var private_cidr=NETWORK, or set private_ip in its vars.
  END
}

check "assert" "known" {
  description = "Each node has a running kubelet of a known installer"

  hosts     = local.names
  condition = local.me.installer != "" && (local.me.kubelet != null || !contains(local.kubeadm, host.name)) && try(local.me.rke.name != "", true)
  message   = local.me.installer == "" ? "It has no files of kubeadm, sealos, RKE, RKE2 or K3s. Take it out of the group nodes." : "Its kubelet is not running. Start it first."
}

module "rancher" {
  source        = "rancher-register-again"
  when          = local.launched
  replaces_rest = true

  hosts_found       = local.found
  private_ips       = local.private_ips
  node_timeout      = var.node_timeout
  preflight_timeout = var.preflight_timeout
}

check "assert" "flag" {
  description = "Each kubelet's --node-ip can be set"

  hosts     = local.kubeadm
  condition = local.me.kubelet.flag_file != ""
  message   = "The kubelet runs with --node-ip=${local.me.kubelet.node_ip}, and none of its unit's files says so. Write the address out in the flag, restart the kubelet, and try again."
}

check "assert" "api_access" {
  description = "An admin kubeconfig is available"

  via       = "local"
  condition = local.uses_api || length(local.ours) == 0
  message   = "No host has one. Put a control-plane host in the group nodes, control_plane or servers, or give --var admin_kubeconfig=PATH."
}

data "rancher_node" "rancher" {
  hosts = local.rancher
  unit  = try(host.vars.rancher_unit, "")
}

check "assert" "etcd_first" {
  description = "RKE's etcd is on its private addresses"

  hosts     = local.rke
  when      = local.me.rke.etcd_peer_url != ""
  condition = try(urlhost(local.me.rke.etcd_peer_url), "") == local.private_ip
  message   = "The next `rke up` would move its listeners and not its registered URLs, which costs the quorum. Run etcd-private-ips first."
}

check "assert" "api_listens" {
  description = "Each API server listens on its private address"

  hosts     = local.control_plane
  condition = contains(["", local.private_ip], local.server.bind_address)
  message   = "It has --bind-address=${local.server.bind_address}, so it could not serve both networks. Take that flag out of ${local.server.manifest} first."
}

check "assert" "same_family" {
  description = "Each API server keeps its IP family"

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

check "assert" "server_listens" {
  description = "Each server of RKE2 or K3s listens on its private address"

  hosts     = local.moving_servers
  condition = contains(["127.0.0.1", "::1", local.private_ip], data.rancher[host.name].bind_address)
  message   = "It has bind-address: ${data.rancher[host.name].bind_address}, so it could not serve both networks. Take that setting out first, and restart it."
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

data "kube_object" "services" {
  via        = local.api
  when       = local.moves_nodes
  volatile   = true
  kubeconfig = local.kubeconfig
  kind       = "Service"
  fields     = { type = "spec.type", published = "status.loadBalancer.ingress" }
}

data "kube_object" "proxy" {
  via        = local.api
  when       = local.moves_nodes
  kubeconfig = local.kubeconfig
  kind       = "ConfigMap"
  namespace  = "kube-system"
  name       = "kube-proxy"
  required   = false
  fields     = { mode = "data[\"config.conf\"].mode", addresses = "data[\"config.conf\"].nodePortAddresses" }
}

check "assert" "node_ports" {
  description = "NodePorts stay open on the public addresses"

  via       = "local"
  when      = local.moves_nodes
  condition = !local.ports_follow_node || length(local.node_ports) == 0
  message   = <<-END
    kube-proxy opens NodePorts only on each Node's own address, so these would close on the public ones: ${join(", ", local.node_ports)}.
    Set nodePortAddresses in the ConfigMap kube-proxy, or nodeport-addresses in kube-proxy-arg: to 0.0.0.0/0 and ::/0 to keep them, or to the private network to accept that. Then restart kube-proxy.
  END
}

data "kube_object" "policies" {
  via         = local.api
  when        = length(local.moving_api) > 0
  volatile    = true
  kubeconfig  = local.kubeconfig
  api_version = "networking.k8s.io/v1"
  kind        = "NetworkPolicy"
  fields      = { egress = "spec.egress" }
}

check "assert" "policies" {
  description = "No NetworkPolicy lets pods reach the API only at its old addresses"

  via       = "local"
  when      = length(local.moving_api) > 0
  condition = length(local.narrow_policies) == 0
  message   = "The Service kubernetes follows the API servers, so these would cut their pods off from it: ${join(", ", local.narrow_policies)}. First give each a rule for the private addresses of the API servers, on their port."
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
  description = "kubeadm-config does not pin the advertised address"

  via       = "local"
  when      = local.moves_api
  condition = !strcontains(data.kubeadm_config.values.flags, "\"advertise-address\"")
  message   = "Its apiServer.extraArgs has advertise-address, which the next upgrade would put back. Take that out first, with: kubectl -n kube-system edit configmap kubeadm-config"
}

check "assert" "provider" {
  description = "Hetzner's controller can find each node"

  hosts     = local.hcloud_kind == "" ? [] : local.ours
  condition = can(regex("^$|^(hcloud://(bm-)?|hrobot://)[0-9]+$", data.nodes.items[local.node_name].provider))
  message   = <<-END
    Its providerID is ${try(data.nodes.items[local.node_name].provider, "unknown")}, which is not that of a server at Hetzner, so the controller gives it no address in the network.
    A providerID cannot change. If it is such a server, drain it, delete its Node and let it register again with cloud-provider=external.
  END
}

check "assert" "network" {
  description = "Hetzner's network is known"

  via       = "local"
  when      = local.sets_network
  condition = var.hcloud_network != ""
  message   = "${local.hcloud} reports an InternalIP only with HCLOUD_NETWORK. Run node-internal-ip with --var hcloud_network=NAME."
}

check "assert" "every_server" {
  description = "The members of the embedded etcd move together"

  via       = "local"
  when      = length(local.moving_members) > 0
  condition = length(local.other_servers) == 0
  message   = "Each needs the others' addresses in its certificates. Add these to the group nodes: ${join(", ", local.other_servers)}."
}

check "assert" "every_node" {
  description = "The group nodes has every node that the change affects"

  via       = "local"
  when      = local.sets_network || length(local.moving_api) > 0 || local.keeps_published
  condition = length(local.unlisted) == 0
  message = join(" ", [
    local.sets_network ? "HCLOUD_NETWORK touches every node, and the controller does not start on one outside the network." :
    local.keeps_published ? "Services of the type LoadBalancer keep their public addresses through node-external-ip, which hides any node that lacks it." : "Pods on every node will dial the API servers at their private addresses.",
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
  description = "The kubeconfig's user may reach a kubelet through the API"

  via        = local.api
  when       = length(local.reached) > 0
  kubeconfig = local.kubeconfig
  verb       = "get"
  resource   = "nodes/proxy"
  timeout    = var.preflight_timeout
}

# It must answer there already. One that is bound to its old address, as kubespray's can be, would not follow the move.
check "tcp" "kubelets_reachable" {
  description = "Each API server reaches each kubelet on the private network"

  hosts    = local.api_servers
  for_each = [for name in local.reached : local.private_ips[name]]
  address  = hostport(each.key, 10250)
  timeout  = var.preflight_timeout
}

check "tcp" "api_reachable" {
  description = "Each node reaches each API server on the private network"

  hosts    = local.ours
  for_each = local.private_apis
  address  = each.key
  timeout  = var.preflight_timeout
}

# Nothing listens there yet, so a refusal is as good as an answer.
check "tcp" "members_reachable" {
  description = "The private network carries traffic between all members of the embedded etcd"

  hosts    = length(local.moving_members) > 0 ? keys(local.members) : []
  for_each = local.moving_members
  address  = hostport(local.private_ips[each.key], 2380)
  expect   = "reachable"
  timeout  = var.preflight_timeout
}

check "unproxied" "unproxied" {
  description = "No API server would connect to a kubelet through an HTTP proxy"

  hosts = local.control_plane
  when  = local.moves_nodes
  unit  = "pod:${local.server.manifest}"
  urls  = [for name in local.kubeadm : "https://${hostport(local.private_ips[name], 10250)}"]
}

# Certificates come first, and keep their old names. An API server reloads its own.

step "certificate" "api_certificate" {
  hosts    = local.control_plane
  path     = local.server.cert_file
  ca_cert  = local.ca_file
  ca_key   = local.ca_key
  add_sans = [local.private_ip]

  sign_command = var.sign_command
}

step "kube_configmap" "kubeadm_config" {
  description = "Have kubeadm put both addresses in any certificate that it generates"

  via        = local.api
  when       = length(local.control_plane) > 0
  kubeconfig = local.kubeconfig
  namespace  = "kube-system"
  name       = "kubeadm-config"
  key        = "ClusterConfiguration"
  add        = { "apiServer.certSANs" = local.api_sans }
}

check "tls" "api_serves" {
  description = "Each API server's certificate is valid for its private address"

  hosts   = local.control_plane
  address = hostport(local.private_ip, local.server.port)
  ca_cert = local.ca_file
  timeout = var.node_timeout
}

# RKE2 and K3s drop a server's old address from its certificates, and etcd hangs up on one that is not in them.
module "san" {
  source = "add-tls-san"
  when   = length(local.moving_servers) > 0
  groups = { servers = [for h in local.nodes : h if contains(local.servers, h.name)] }

  names             = distinct(flatten([for name in local.servers : [local.old_ips[name], local.private_ips[name]]]))
  node_timeout      = var.node_timeout
  preflight_timeout = var.preflight_timeout
}

rolling "kubelet_certificates" {
  hosts = keys(local.given_certs)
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
    path     = local.given_certs[host.name]
    ca_cert  = try(host.vars.kubelet.ca_cert, local.ca_file)
    ca_key   = try(host.vars.kubelet.ca_key, local.ca_key)
    ca_host  = try(host.vars.kubelet.ca_host, local.api_servers[0], host.name)
    add_sans = [local.private_ip]

    sign_command = var.sign_command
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
  description = "Ask before changing every node"
  when        = local.sets_network
  confirm = join(" ", compact([
    "Setting HCLOUD_NETWORK touches all nodes at once: each gains an InternalIP, and the API servers dial that from then on.",
    "The controller also attaches the load balancers that it manages to the network.", local.gap, "Go on?",
  ]))
}

step "kube_patch" "hcloud_network" {
  description = "Set HCLOUD_NETWORK, which touches all nodes at once"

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

  hosts      = local.hcloud_kind == "" ? [] : local.in_the_cloud
  via        = local.api
  kubeconfig = local.kubeconfig
  name       = local.node_name
  unit       = local.unit
  address    = local.private_ip
  timeout    = var.node_timeout
}

checkpoint "outage" {
  description = "Ask before restarting a server when there is none to spare"
  when        = length(local.moving_servers) == 0 && length(local.edited_servers) > 0 && length(local.members) < 3
  confirm     = "The settings of ${join(", ", local.edited_servers)} change too, and the API is down while a server restarts. Accept that?"
}

rolling "servers" {
  hosts = local.edited_servers
  soak  = var.soak

  module "server" {
    source       = "rancher-move-server"
    servers      = { for name in local.servers : name => data.rancher[name] }
    address      = local.private_ip
    settings     = local.rancher_settings
    allow_outage = length(local.members) < 3
    timeout      = var.node_timeout
  }
}

rolling "kubelets" {
  hosts = [for name in local.ours : name if !contains(local.servers, name)]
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
    set  = local.rancher_settings
  }
  step "container_flags" "rke_flag" {
    when = contains(local.rke, host.name)
    unit = local.unit
    set  = { "--node-ip" = local.node_ip }
  }
  step "service" "restart" {
    unit       = local.unit
    restart_on = [step.flag, step.unit_flag, step.own_api, step.node_ip, step.rke_flag]
    timeout    = var.node_timeout
  }
  step "kube_serving_certificate" "approve" {
    via        = local.api
    when       = try(local.me.kubelet.requested_cert != "", false)
    kubeconfig = local.kubeconfig
    name       = local.node_name
    path       = local.me.kubelet.requested_cert
    address    = local.private_ip
    restart_on = [step.flag, step.unit_flag, step.own_api, step.node_ip, step.rke_flag]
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
    when       = contains(local.reached, host.name)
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

rolling "rke_advertise" {
  hosts = local.rke_control_plane

  gate "kube_ready" "ready" {
    for_each   = local.rke_control_plane
    via        = each.key
    kubeconfig = local.found[each.key].rke.kubeconfig
    timeout    = var.node_timeout
  }
  step "container_flags" "rke_advertise" {
    unit = "docker:kube-apiserver"
    set  = { "--advertise-address" = local.private_ip }
  }
  step "service" "rke_api_restart" {
    unit       = "docker:kube-apiserver"
    restart_on = [step.rke_advertise]
    timeout    = var.node_timeout
  }
}

step "rke_cluster_file" "cluster_yml" {
  description = "Write the cluster.yml with which `rke up` keeps the private addresses"

  via  = "local"
  when = length(local.rke) > 0
  from = var.cluster_yml
  to   = local.new_cluster_yml
  nodes = {
    for h in local.nodes : h.name => {
      internal_address = local.private_ips[h.name]
      known_as         = concat([h.address, local.node_names[h.name]], data.own[h.name].ips)
    }
  }
}

check "command" "cluster_yml_is_back" {
  description = "cluster.yml has none of the addresses that the rollback removes"

  via       = "local"
  when      = length(local.rke) > 0 && length(local.moving) > 0
  direction = "rollback"
  env       = { FILE = var.cluster_yml, ADDRESSES = join("\n", [for name in local.moving : local.private_ips[name]]) }
  run       = <<-END
    ! grep '^[^#]*internal_address' "$FILE" | grep -qwF "$ADDRESSES" ||
      { echo "$FILE has the new internal addresses, and an rke up with those would cost the quorum once etcd has moved back. Take them out, and resume." >&2; exit 1; }
  END
  timeout   = "1s"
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

  hosts      = [for name in local.reached : name if length(local.moving_api) > 0]
  via        = local.api
  kubeconfig = local.kubeconfig
  name       = local.node_name
  timeout    = var.node_timeout
}

check "tls" "way_in" {
  description = "Each API server answers on its private address, and still on its old address"

  hosts     = local.control_plane
  for_each  = distinct([local.private_ip, local.server.bind_address == "" ? local.server.advertise_address : local.private_ip])
  address   = hostport(each.key, local.server.port)
  cert_file = local.server.cert_file
  timeout   = var.node_timeout
}

checkpoint "private" {
  description = "Have each API server advertise its private address"
}
