playbook {
  description = "Join hosts to a live etcd cluster as learners, promote them, and remove the members that they replace, dead or alive."
  outage      = local.opens ? "" : "None. No member restarts. The clients of one that leaves must reconnect to another."
}

# Look, and refuse if anything is wrong. derived.hcl works out the settings.

data "addresses" "own" {
  hosts = local.joining
}

check "assert" "address" {
  description = "Each joining host has exactly one address to use"

  hosts     = local.joining
  condition = length(local.candidates[host.name]) == 1
  message   = "Its addresses are ${join(", ", data.own[host.name].ips)}. Pick one with --var private_cidr=NETWORK, or with private_ip in the host's vars."
}

check "assert" "leaving" {
  description = "The leaving hosts are in the group etcd"

  hosts     = local.leaving
  condition = contains(keys(local.overrides), host.name)
  message   = "Put it in the group etcd too."
}

data "etcd_manager" "manager" {
  hosts    = group.etcd
  override = local.overrides[host.name]
}

check "assert" "not_rancher" {
  description = "Rancher does not manage the cluster"

  via       = "local"
  condition = !contains([for manager in data.manager : manager.name], "rancher")
  message   = "Rancher has launched it, and its next reconcile would undo this. Add and delete nodes with the role etcd in Rancher, one at a time."
}

data "etcd_join" "join" {
  via       = "local"
  overrides = local.overrides
  ca_hosts  = local.control_plane
  joining   = { for name, ips in local.candidates : name => ips[0] }
  user      = var.etcd_user
  password  = var.etcd_password

  ca_key_passphrase = var.ca_key_passphrase
}

check "assert" "dead_leave" {
  description = "Each lost member is in the group leaving"

  via       = "local"
  condition = length(local.dead_staying) == 0
  message   = "etcd adds no member while one is dead. Put ${join(" and ", local.dead_staying)} in the group leaving, as with --group leaving=${join(",", local.dead_staying)}."
}

data "etcd_api_server" "api" {
  hosts       = distinct(concat([for h in concat(group.etcd, try(group.etcd_clients, [])) : h.name], local.control_plane))
  client_urls = { for name, prospect in data.join.hosts : name => prospect.reached_at }
}

data "kube_host" "admin" {
  hosts = local.kubeadm_admin
}

data "kube_object" "kubeadm" {
  hosts     = local.kubeadm_admin
  when      = length(local.new_sans) + length(local.stranded) > 0
  server    = local.own_api
  kind      = "ConfigMap"
  namespace = "kube-system"
  name      = "kubeadm-config"
  required  = false
  fields    = { external = "data.ClusterConfiguration.etcd.external.endpoints" }
}

check "unproxied" "unproxied" {
  description = "No member would connect to its peers through a proxy"

  hosts = concat(local.present, local.new)
  when  = length(local.new) > 0 && length(data.join.members[host.name].proxy) > 0
  env   = data.join.members[host.name].proxy
  urls  = [for name in concat(local.voters, local.new) : data.join.hosts[name].peer_url]
}

check "assert" "someone_stays" {
  description = "At least one member stays"

  via       = "local"
  condition = length(local.staying) > 0
  message   = "Every member would leave. Put their successors in the group joining."
}

check "etcd_sound" "sound" {
  description = "Every member is healthy, and can open a new connection to every other"

  via     = "local"
  members = local.members
  timeout = var.preflight_timeout
}

check "tcp" "reaches_members" {
  description = "Each joining host reaches every member"

  hosts    = local.new
  for_each = [for name in local.voters : data.join.hosts[name].peer_url]
  address  = hostport(urlhost(each.key), urlport(each.key))
  expect   = local.opens ? "reachable" : "open"
  timeout  = var.preflight_timeout
}

watch "etcd_read" "reads" {
  description = "The cluster answers linearizable reads"

  via     = "local"
  members = local.members
  timeout = "5s"
  max_gap = local.opens ? "2m" : var.max_gap
}

checkpoint "outage" {
  description = "Check that members can be added to the cluster"
  when        = local.opens
  confirm     = <<-END
    The only member is known to its peers on loopback alone. It must restart to listen on ${local.model.peer_url}, with no reads or writes for 1 to 10 seconds.
    %{if startswith(local.model.peer_url, "http://")~}
    That port has no TLS, so whoever reaches it can read and change the data.
    %{endif~}
    Accept that?
  END
}

step "etcd_snapshot" "snapshot" {
  hosts   = data.join.model
  member  = local.members[host.name]
  timeout = "1h"
}

rolling "open" {
  description = "Have the only member listen for peers on the network"

  hosts = local.opens ? [data.join.model] : []

  module "open" {
    source       = "etcd-restart-member"
    members      = local.alone
    add          = { for setting, urls in data.join.opening : setting => urls if length(urls) > 0 }
    allow_outage = true
    timeout      = var.member_timeout
  }
}

# A joiner hangs up on a member whose certificate lacks the address that it connects from.

step "certificate" "member_certificate" {
  hosts    = var.bridge ? [] : local.present
  for_each = local.me.certificates
  path     = each.key
  ca_cert  = each.value.ca_cert
  ca_key   = each.value.ca_key == "" ? var.ca_key_file : each.value.ca_key
  ca_host  = each.value.ca_key == "" ? "local" : each.value.ca_host
  add_sans = each.value.add_sans

  key               = var.sign_command == "" ? "" : each.value.key
  sign_command      = var.sign_command
  ca_key_passphrase = var.ca_key_passphrase
}

step "etcd_peer_urls" "register" {
  hosts   = local.opens ? [data.join.model] : []
  members = local.alone
  urls    = local.model.peer_urls
}

step "firewall" "bridge" {
  hosts    = var.bridge ? local.present : []
  for_each = local.bridge_rules
  table    = each.key
  rules    = each.value
}

step "kube_configmap" "kubeadm_config" {
  description = "Have kubeadm put the members' source addresses in any etcd certificate that it generates"

  hosts     = local.external ? [] : slice(local.on_kubeadm, 0, min(1, length(local.on_kubeadm)))
  when      = !var.bridge && length(local.new_sans) > 0
  namespace = "kube-system"
  name      = "kubeadm-config"
  key       = "ClusterConfiguration"
  add       = { "etcd.local.peerCertSANs" = local.new_sans }
}

checkpoint "prepared" {
  description = "Take a snapshot, and have the members connect from an address that is in their certificates"
}

# A dead member goes first. Beside it, a joiner would raise the quorum, and could take the cluster down by failing.

step "etcd_membership" "remove_dead" {
  via      = "local"
  for_each = local.dead
  members  = local.members
  host     = each.key
  state    = "absent"
}

# A rollback removes a voter while it still runs, and only then stops it. The other
# way round would cost a cluster of two its quorum.

rolling "join" {
  hosts = local.new
  soak  = var.soak

  gate "etcd_sound" "sound" {
    members = local.members
    timeout = var.member_timeout
  }
  step "etcd_install" "settings" {
    member          = local.members[host.name]
    like_host       = data.join.model
    override        = local.overrides[data.join.model]
    initial_cluster = local.initial_cluster
    renames         = local.me.renames
  }
  step "certificate" "certificate" {
    for_each    = local.me.certificates
    path        = each.key
    key         = each.value.key
    like        = each.value.like
    ca_cert     = each.value.ca_cert
    ca_key      = each.value.ca_key == "" ? var.ca_key_file : each.value.ca_key
    ca_host     = each.value.ca_key == "" ? "local" : each.value.ca_host
    add_sans    = each.value.add_sans
    remove_sans = concat(each.value.remove_sans, tolist(setsubtract(local.model_sans, each.value.add_sans)))
    add_usages  = ["server_auth", "client_auth"]

    sign_command      = var.sign_command
    ca_key_passphrase = var.ca_key_passphrase
  }
  step "etcd_empty_data" "data" {
    data_dir  = local.me.data_dir
    unit      = local.me.unit
    like_host = data.join.model
  }
  # etcd is ready only once it has fetched the data, and systemd would end it after 90 seconds.
  step "command" "patience" {
    temporary = true
    when      = local.under_systemd
    env       = { FOLDER = "/run/systemd/system/${local.me.unit}.d" }
    done_when = "test -e \"$FOLDER/zz-joining.conf\""
    run       = "umask 022 && mkdir -p \"$FOLDER\" && printf '[Service]\\nTimeoutStartSec=0\\n' >\"$FOLDER/zz-joining.conf\" && systemctl daemon-reload"
    undo      = "rm -f \"$FOLDER/zz-joining.conf\"; rmdir \"$FOLDER\" 2>/dev/null; systemctl daemon-reload"
  }
  step "etcd_membership" "learner" {
    members = local.members
    state   = "learner"
  }
  step "service" "start" {
    unit    = local.me.unit
    timeout = var.member_timeout
  }
  step "command" "at_boot" {
    when      = local.under_systemd
    done_when = ["systemctl", "is-enabled", "--quiet", local.me.unit]
    run       = ["systemctl", "enable", "--quiet", local.me.unit]
    undo      = ["systemctl", "disable", "--quiet", local.me.unit]
  }
  check "etcd_sound" "caught_up" {
    description = "The learner has caught up, and new connections work in both directions"

    members = local.members
    timeout = var.member_timeout
  }
  step "etcd_membership" "promote" {
    members = local.members
    state   = "voter"
  }
}

check "tcp" "api_reaches_members" {
  description = "Each API server that must be repointed reaches the members that stay"

  hosts    = keys(local.stranded)
  for_each = [for name in setsubtract(local.staying, local.lost) : data.join.hosts[name].client_url]
  address  = hostport(urlhost(each.key), urlport(each.key))
}

rolling "repoint" {
  description = "Point each API server that uses a leaving member at the remaining members"

  hosts = keys(local.stranded)

  module "repoint" {
    source      = "etcd-repoint-api"
    api_servers = local.api_servers
    add         = local.new_servers
    remove      = local.stranded[host.name]
    timeout     = var.member_timeout
  }
}

step "kube_configmap" "kubeadm_endpoints" {
  description = "Have kubeadm configure any new API server with the remaining members"

  hosts     = local.external ? [for name in local.kubeadm_admin : name if contains(keys(local.stranded), name)] : []
  server    = local.own_api
  namespace = "kube-system"
  name      = "kubeadm-config"
  key       = "ClusterConfiguration"
  add       = { "etcd.external.endpoints" = local.new_servers }
  remove    = { "etcd.external.endpoints" = local.stranded[host.name] }
}

data "etcd_clients" "still_there" {
  hosts  = [for h in local.leaving : h if contains(local.present, h.name)]
  member = local.members[host.name]
  except = ["127.0.0.1", "::1"]

  watch   = var.watch_clients
  timeout = "24h"
}

checkpoint "joined" {
  description = "Join each host as a learner, and promote it"
  confirm     = <<-END
    Remove ${join(", ", [for h in local.leaving : h.name])} from the cluster? Point the clients at ${local.endpoints} first.
    Still connected: ${coalesce(join("; ", [for name, clients in data.still_there : "${join(", ", clients.addresses)} (to ${name})" if length(clients.addresses) > 0]), "none")}
    That is from a watch of ${var.watch_clients}, which can miss a client that connects more rarely.
  END
}

# A lost host has its turn only if it is found.

rolling "leave" {
  hosts = local.leaving
  soak  = var.soak

  gate "assert" "replaced" {
    condition = !anytrue([for h in local.joining : h.lost])
    message   = "A joiner is lost, so nobody takes this member's place. Roll back."
  }
  gate "etcd_sound" "sound" {
    members = local.members
    timeout = var.member_timeout
  }
  step "etcd_membership" "remove" {
    when         = contains(local.present, host.name)
    irreversible = true
    members      = local.members
    state        = "absent"
  }
  module "retire" {
    source   = "etcd-retire-member"
    unit     = local.me.unit
    data_dir = local.me.data_dir
  }
}

check "etcd_health" "complete" {
  description = "Each new and each remaining member is a healthy voter, and there are no other members"

  via     = "local"
  members = { for name in local.staying : name => local.members[name] }
  timeout = var.member_timeout
}

check "http" "api_ready" {
  description = "Every API server that stays is ready"

  hosts       = [for name in keys(local.api_servers) : name if length(local.leaving) > 0 && !contains([for h in local.leaving : h.name], name)]
  url         = local.api.ready_url
  client_cert = local.api.client_cert
  client_key  = local.api.client_key
  insecure    = true
  timeout     = var.member_timeout
}

checkpoint "removed" {
  description = "Remove the leaving members, and move their data aside"
}
