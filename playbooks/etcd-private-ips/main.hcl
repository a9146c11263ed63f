playbook {
  description = "Move a live etcd cluster from public to private addresses, in place, with no write lost."
  facts       = module.facts.text
  outage      = local.allow_outage ? "" : local.outage # the modules say the rest
}

# Each phase finishes on every member before the next starts on any, and a
# rollback is the same phases in reverse. derived.hcl has the locals.

# RKE2, K3s and Rancher keep etcd on the address of its node, so there it is the nodes that move.

data "etcd_manager" "manager" {
  hosts    = group.etcd
  override = try(host.vars.etcd, {})
}

check "assert" "no_firewall" {
  description = "The firewall option is off if the nodes themselves move"

  via       = "local"
  when      = local.managed && var.firewall
  condition = false
  message   = "Nothing listens on etcd's public ports after the move of these nodes, so there is nothing to shut. Leave firewall out."
}

module "nodes" {
  source        = "node-internal-ip"
  when          = local.managed
  replaces_rest = true
  groups        = { nodes = distinct(concat(group.etcd, try(group.servers, []), try(group.agents, []), try(group.nodes, []))) }

  private_cidr      = var.private_cidr
  sign_command      = var.sign_command
  soak              = var.soak
  node_timeout      = var.member_timeout
  preflight_timeout = var.preflight_timeout
}

# Phase 1: look, refuse if anything is wrong, and take a snapshot.

data "etcd_member" "member" {
  hosts    = group.etcd
  override = try(host.vars.etcd, {})
  ca_hosts = local.control_plane
  user     = var.etcd_user
  password = var.etcd_password

  ca_key_passphrase = var.ca_key_passphrase
}

module "facts" {
  source  = "etcd-facts"
  members = data.member
}

data "addresses" "own" {
  hosts = group.etcd
}

check "assert" "whole" {
  description = "No member is lost when the run starts"

  via       = "local"
  condition = length(data.member) == length(group.etcd) && length(data.own) == length(group.etcd)
  message   = "Roll back any run that has begun. Replace or remove the dead member with etcd-join-member, and take its host out of the group etcd."
}

check "assert" "private_address" {
  description = "Each host has exactly one private address"

  hosts     = group.etcd
  condition = length(local.candidates[host.name]) == 1
  message   = <<-END
    The host needs exactly one private address, and has ${length(local.candidates[host.name])}${try(" that match ${try(host.vars.private_ip, coalesce(var.private_cidr))}", "")}.
    Its addresses are ${join(", ", data.own[host.name].ips)}. Give --var private_cidr=NETWORK, or set private_ip in the host's vars.
  END
}

data "etcd_move" "move" {
  members       = data.member
  addresses     = data.own
  private_ips   = local.private_ip
  keep_ips      = { for h in group.etcd : h.name => try(h.vars.keep_ips, []) }
  ssh_addresses = { for h in group.etcd : h.name => h.address }
  ca_key_file   = var.ca_key_file
  lost          = local.lost
}

data "etcd_api_server" "api" {
  hosts       = distinct(concat([for h in concat(group.etcd, try(group.etcd_clients, [])) : h.name], local.control_plane))
  client_urls = { for name, member in data.member : name => concat(member.client_urls, member.listen_client_urls, data.move.client_urls[name]) }
}

data "kube_object" "kubeadm" {
  hosts     = local.kubeadm_admin
  kind      = "ConfigMap"
  namespace = "kube-system"
  name      = "kubeadm-config"
  required  = false
  fields = {
    external   = "data.ClusterConfiguration.etcd.external.endpoints"
    etcd_flags = "data.ClusterConfiguration.etcd.local.extraArgs"
    api_flags  = "data.ClusterConfiguration.apiServer.extraArgs"
  }
}

check "assert" "release" {
  description = "Each member is etcd 3.2 or later"

  hosts     = group.etcd
  condition = length(group.etcd) == 1 || !can(regex("^3\\.[01]\\.", local.me.version))
  message   = "A leader of etcd ${local.me.version} is not known to hand over as it stops. Upgrade to 3.2 or later first."
}

check "assert" "probes" {
  description = "No pod probe uses an address that will be closed"

  hosts     = group.etcd
  condition = length(local.closing_probes) == 0
  message   = <<-END
    A probe in ${trimprefix(local.me.unit, "pod:")} names ${join(", ", local.closing_probes)}, so the kubelet would keep killing the member after the move.
    First have the member listen for clients on 127.0.0.1 too, with that in its certificate, and point the probe there.
  END
}

check "assert" "not_pinned" {
  description = "kubeadm-config pins none of the URLs"

  via       = "local"
  when      = local.moving
  condition = length(local.pinned) == 0
  message   = "Its extraArgs have ${join(", ", local.pinned)}, which the next upgrade would put back. Take that out first, with: kubectl -n kube-system edit configmap kubeadm-config"
}

check "unproxied" "unproxied" {
  description = "No member would connect to its peers through a proxy"

  hosts = group.etcd
  when  = length(local.me.proxy) > 0
  env   = local.me.proxy
  urls  = flatten(values(data.move.peer_urls))
}

check "assert" "nothing_unapplied" {
  description = "No earlier edit is waiting for a restart"

  hosts     = group.etcd
  condition = length(local.me.unapplied) == 0
  message   = <<-END
    etcd has not been restarted since these changed, so the move's restarts would bring them in: ${join("; ", local.me.unapplied)}.
    Undo those edits, or restart the member and see that it comes back.
  END
}

check "assert" "ca_key" {
  description = "The private key of each certificate's CA is available"

  hosts     = group.etcd
  for_each  = local.move.certificates
  when      = !contains(each.value.sans, local.private_ip[host.name])
  condition = each.value.ca_key != "" || var.sign_command != ""
  message   = <<-END
    ${each.value.locked_key == null ? "No host in the groups etcd and control_plane has the key of the CA that signed this certificate in a usual place." : "The key ${each.value.locked_key} is encrypted. Give its right passphrase as ca_key_passphrase, or give another key."}
    Give --var ca_key_file=PATH for a key or a cluster.rkestate on this machine, or set vars = { etcd = { ca_key = PATH, ca_host = HOST } } on the host.
    If the key is not to be had, give --var sign_command=SCRIPT.
  END
}

check "assert" "clocks" {
  description = "The members' clocks agree"

  via       = "local"
  condition = local.clock_skew <= var.max_clock_skew
  message   = "The members' clocks are ${local.clock_skew} s apart, which upsets leases. Set them right, or raise max_clock_skew."
}

check "etcd_health" "healthy" {
  description = "Every member is a healthy voter"

  via     = "local"
  members = local.members
  timeout = var.preflight_timeout
}

check "etcd_peers" "peers_connect" {
  description = "Every member can open a new connection to every other"

  via     = "local"
  members = local.members
  timeout = var.preflight_timeout
}

# Nothing listens there yet, so a refusal is as good as an answer.
check "tcp" "private_network" {
  description = "The private network carries traffic between all members"

  hosts    = group.etcd
  for_each = local.live_ip
  address  = hostport(each.value, urlport(data.move.peer_urls[each.key][0]))
  expect   = "reachable"
  timeout  = var.preflight_timeout
}

check "tcp" "clients_network" {
  description = "The private network carries the clients' traffic"

  hosts    = local.clients
  when     = local.early_clients
  for_each = local.live_ip
  address  = hostport(each.value, urlport(data.move.client_urls[each.key][0]))
  expect   = "reachable"
  timeout  = var.preflight_timeout
}

check "tcp" "private_port_free" {
  description = "Nothing else listens on etcd's private ports"

  hosts    = group.etcd
  for_each = local.move.opened_listeners
  address  = hostport(urlhost(each.key), urlport(each.key))
  expect   = "closed"
  timeout  = var.preflight_timeout
}

check "http" "api_ready" {
  description = "Every API server is ready"

  hosts       = keys(local.api_servers)
  url         = local.api.ready_url
  client_cert = local.api.client_cert
  client_key  = local.api.client_key
  insecure    = true
  timeout     = var.preflight_timeout
}

watch "etcd_read" "reads" {
  description = "The cluster answers linearizable reads"

  via     = "local"
  members = local.members
  timeout = "5s"
  max_gap = local.allow_outage ? "2m" : var.max_gap
}

checkpoint "outage" {
  description = "Check that the cluster can be moved"
  when        = local.no_spare
  confirm     = <<-END
    With ${length(group.etcd)} member${length(group.etcd) == 1 ? "" : "s"} there is none to spare, so every restart is an outage: no reads or writes for
    1 to 10 seconds each, ${local.restarts} times for the move and as many again for a rollback.${local.exposure} Accept that?
  END
}

step "etcd_snapshot" "snapshot" {
  hosts   = [for h in group.etcd : h if !h.lost][0]
  member  = local.members[host.name]
  timeout = "1h"
}

checkpoint "prepared" {
  description = "Prepare, and take a snapshot"
}

# Phase 2: add the private address to every certificate. Peers check the address
# that a connection comes from, so all members need theirs before any URL moves.
# The keys stay, and all but old releases of etcd pick up the new files without a restart.

rolling "reload" {
  description = "Restart each member whose version does not reload its certificates"

  hosts = local.keeping
  soak  = var.soak

  gate "etcd_quorum" "quorum" {
    members      = local.members
    allow_outage = local.allow_outage
    timeout      = var.member_timeout
  }
  gate "etcd_peers" "peers" {
    members = local.members
    timeout = var.member_timeout
  }
  step "etcd_leader_transfer" "leader" {
    temporary = true
    members   = local.members
  }
  step "certificate" "kept_certificate" {
    for_each   = local.move.certificates
    path       = each.key
    ca_cert    = each.value.ca_cert
    ca_key     = each.value.ca_key
    ca_host    = each.value.ca_host
    add_sans   = [local.private_ip[host.name]]
    add_usages = each.value.ca_key == "" && var.sign_command == "" ? [] : ["server_auth", "client_auth"]

    key               = var.sign_command == "" ? "" : each.value.key
    sign_command      = var.sign_command
    ca_key_passphrase = var.ca_key_passphrase
  }
  step "service" "reload" {
    unit       = local.me.unit
    restart_on = [step.kept_certificate]
    timeout    = var.member_timeout
  }
}

step "certificate" "certificate" {
  hosts      = [for h in group.etcd : h if !contains(local.keeping, h.name)]
  for_each   = local.move.certificates
  path       = each.key
  ca_cert    = each.value.ca_cert
  ca_key     = each.value.ca_key
  ca_host    = each.value.ca_host
  add_sans   = [local.private_ip[host.name]]
  add_usages = each.value.ca_key == "" && var.sign_command == "" ? [] : ["server_auth", "client_auth"]

  key               = var.sign_command == "" ? "" : each.value.key
  sign_command      = var.sign_command
  ca_key_passphrase = var.ca_key_passphrase
}

check "tls" "served" {
  description = "etcd serves the certificates that are on disk"

  hosts       = group.etcd
  for_each    = local.move.tls_ports
  address     = each.value.address
  cert_file   = each.value.cert_file
  client_cert = each.value.client_cert
  client_key  = each.value.client_key
  direction   = "both"
  timeout     = var.check_timeout
}

check "etcd_peers" "new_certificates" {
  description = "The members accept each other's certificates"

  via       = "local"
  members   = local.members
  direction = "both"
  timeout   = var.check_timeout
}

step "kube_configmap" "kubeadm_config" {
  description = "Have kubeadm put the private addresses in any etcd certificate that it generates"

  hosts     = local.external ? [] : slice(local.stacked_on_kubeadm, 0, min(1, length(local.stacked_on_kubeadm)))
  namespace = "kube-system"
  name      = "kubeadm-config"
  key       = "ClusterConfiguration"
  add       = { for key in ["serverCertSANs", "peerCertSANs"] : "etcd.local.${key}" => values(local.private_ip) }
}

checkpoint "certificates" {
  description = "Add the private address to every certificate"
}

# Phase 3: listen on both networks. An API server that knows one member would be away with
# it, and its kubelet would wait half a minute for that before starting the new etcd pod.

rolling "widen" {
  description = "Add the other members to each API server that uses only one"

  hosts = [for name in local.narrow : name if !contains(local.switching, name)]

  module "widen" {
    source      = "etcd-repoint-api"
    api_servers = local.api_servers
    add         = local.wider_servers
    timeout     = var.member_timeout
  }
}

rolling "listen" {
  hosts = group.etcd
  soak  = var.soak

  module "switch" {
    source      = "etcd-repoint-api"
    when        = contains(local.switching, host.name)
    api_servers = local.api_servers
    add         = local.private_urls
    remove      = group.etcd[0].lost ? [] : keys(local.leaving_servers)
    timeout     = var.member_timeout
  }

  module "listen" {
    source       = "etcd-restart-member"
    members      = local.members
    add          = local.move.listen
    set          = contains(local.pods, host.name) ? local.move.advertise : {}
    allow_outage = local.allow_outage
    timeout      = var.member_timeout
  }

  check "tcp" "clients_connect" {
    description = "The clients can connect to this member's private address, before the next member restarts"

    when     = local.early_clients
    for_each = local.clients
    via      = each.key
    address  = hostport(local.private_ip[host.name], urlport(data.move.client_urls[host.name][0]))
    timeout  = var.check_timeout
  }
}

check "etcd_peers" "private" {
  description = "Every member reaches every other on the private network"

  via     = "local"
  members = local.members
  urls    = data.move.peer_urls
  timeout = var.check_timeout
}

checkpoint "listening" {
  description = "Listen on both networks"
}

# Phase 4: register the private peer URLs. Open connections stay where they are.

rolling "register" {
  hosts = group.etcd

  gate "etcd_health" "health" {
    members = local.members
    timeout = var.member_timeout
  }
  step "etcd_peer_urls" "register" {
    members = local.members
    urls    = data.move.peer_urls[host.name]
  }
}

check "etcd_urls" "registered" {
  description = "Every member lists the private peer URLs"

  via       = "local"
  members   = local.members
  peer_urls = data.move.peer_urls
  timeout   = var.check_timeout
}

check "etcd_peers" "registered_work" {
  description = "The registered peer URLs work"

  via       = "local"
  members   = local.members
  direction = "both"
  timeout   = var.check_timeout
}

checkpoint "registered" {
  description = "Register the private peer URLs"
}

# Phase 5: advertise the private URLs, as a pod does already. etcd ignores the initial-* settings once
# it has data, but they must be right on the day that a member is rebuilt.

check "tcp" "clients_reach_private" {
  description = "The clients reach every private address"

  hosts    = local.clients
  for_each = local.live_ip
  address  = hostport(each.value, urlport(data.move.client_urls[each.key][0]))
  timeout  = var.check_timeout
}

rolling "advertise" {
  hosts = group.etcd
  soak  = var.soak

  module "advertise" {
    source       = "etcd-restart-member"
    members      = local.members
    set          = local.move.advertise
    allow_outage = local.allow_outage
    timeout      = var.member_timeout
  }
}

check "etcd_urls" "advertised" {
  description = "Every member lists the private client URLs"

  via         = "local"
  members     = local.members
  peer_urls   = data.move.peer_urls
  client_urls = data.move.client_urls
  timeout     = var.check_timeout
}

rolling "repoint" {
  description = "Point each API server at the private URLs"

  hosts = keys(local.api_servers)

  module "repoint" {
    source      = "etcd-repoint-api"
    api_servers = local.api_servers
    add         = local.new_servers
    remove      = local.old_servers
    timeout     = var.member_timeout
  }
}

step "kube_configmap" "kubeadm_endpoints" {
  description = "Have kubeadm configure any new API server with the private URLs"

  hosts     = local.external ? local.kubeadm_admin : []
  namespace = "kube-system"
  name      = "kubeadm-config"
  key       = "ClusterConfiguration"
  add       = { "etcd.external.endpoints" = values(local.external_leaving) }
  remove    = { "etcd.external.endpoints" = keys(local.external_leaving) }
}

data "etcd_clients" "public" {
  hosts   = group.etcd
  when    = length(flatten(values(local.move.public_listeners))) > 0
  member  = local.me
  except  = data.move.allowed_ips
  watch   = var.watch_clients
  timeout = "24h"
}

checkpoint "cutover" {
  description = "Advertise the private URLs"
  confirm     = <<-END
    Close the public listeners? Clients that know only the public addresses will lose etcd.
    Point them at ${local.endpoints} first.
    Still connected to a public address: ${local.public_clients}
    That is from a watch of ${var.watch_clients}, which can miss a client that connects more rarely.
  END
}

# Phase 6: stop listening on the public network. Only this moves the peers' open
# connections, so it must come before any firewall.

rolling "close" {
  hosts = group.etcd
  soak  = var.soak

  module "close" {
    source       = "etcd-restart-member"
    members      = local.members
    set          = local.move.close
    allow_outage = local.allow_outage
    timeout      = var.member_timeout
  }
}

check "http" "api_back" {
  description = "The API answers again, so that kubeadm-config can be restored"

  hosts       = local.external ? [for name in local.kubeadm_admin : name if contains(keys(local.api_servers), name)] : []
  direction   = "rollback"
  url         = local.api.ready_url
  client_cert = local.api.client_cert
  client_key  = local.api.client_key
  insecure    = true
  timeout     = var.member_timeout
}

check "etcd_confined" "no_public_socket" {
  description = "No listener or connection of etcd is on a public address"

  via       = "local"
  members   = local.members
  addresses = data.move.allowed_ips
  timeout   = var.check_timeout
}

check "etcd_health" "still_healthy" {
  description = "Every member is still a healthy voter"

  via     = "local"
  members = local.members
  timeout = var.check_timeout
}

check "etcd_urls" "still_private" {
  description = "Every member still lists the private URLs"

  via         = "local"
  members     = local.members
  peer_urls   = data.move.peer_urls
  client_urls = data.move.client_urls
  timeout     = var.check_timeout
}

check "http" "api_still_ready" {
  description = "Every API server is ready without the public listeners"

  hosts       = keys(local.api_servers)
  url         = local.api.ready_url
  client_cert = local.api.client_cert
  client_key  = local.api.client_key
  insecure    = true
  timeout     = var.member_timeout
}

checkpoint "private" {
  description = "Stop listening on the public network"
}

# Phase 7, if asked for: a firewall. It would stop a cluster that still had a public socket.

check "etcd_confined" "unused" {
  description = "No socket uses the public ports"

  via       = "local"
  when      = var.firewall
  members   = local.members
  addresses = data.move.allowed_ips
  timeout   = var.check_timeout
}

step "firewall" "firewall" {
  description = "Block other machines from etcd's ports on the public addresses"

  hosts        = group.etcd
  when         = var.firewall
  table        = "etcd_public"
  rules        = local.firewall_rules
  revert_after = "1m"
}

check "etcd_peers" "behind_firewall" {
  description = "The members still reach each other"

  via     = "local"
  when    = var.firewall
  members = local.members
  timeout = var.check_timeout
}

checkpoint "firewalled" {
  description = "Close the public ports"
  when        = var.firewall
}

# A rollback of the finished move starts here. A member that cannot open its old
# listeners would not come back.

data "addresses" "still_own" {
  hosts = group.etcd
}

check "assert" "public_address" {
  description = "Each host still has its public address"

  hosts     = group.etcd
  for_each  = local.move.closed_listeners
  direction = "rollback"
  condition = contains(data.still_own[host.name].ips, parseip(urlhost(each.key)))
  message   = "The host no longer has this address. Give it back, or stay as you are with: migrate resume --forward"
}

check "tcp" "public_port_free" {
  description = "Nothing else listens on etcd's public ports"

  hosts     = group.etcd
  for_each  = local.move.closed_listeners
  direction = "rollback"
  address   = hostport(urlhost(each.key), urlport(each.key))
  expect    = "closed"
  timeout   = var.preflight_timeout
}
