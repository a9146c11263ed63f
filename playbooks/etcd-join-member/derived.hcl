# A local that refers to host has a value for each host.

locals {
  joining = try(group.joining, [])
  leaving = try(group.leaving, [])
  me      = data.join.hosts[host.name]

  members = { for name, member in data.join.members : name => merge(member, { user = var.etcd_user, password = var.etcd_password }) }
  model   = data.join.hosts[data.join.model]
  opens   = length(data.join.opening) > 0
  alone   = { (data.join.model) = local.members[data.join.model] }

  under_systemd = endswith(local.me.unit, ".service")

  candidates = {
    for h in local.joining : h.name => [
      for ip in data.own[h.name].ips : ip
      if can(h.vars.private_ip) ? try(parseip(h.vars.private_ip) == ip, false) : var.private_cidr == "" || try(cidrcontains(var.private_cidr, ip), false)
    ]
  }
  overrides = { for h in group.etcd : h.name => try(h.vars.etcd, {}) }

  present = [for h in group.etcd : h.name if contains(keys(data.join.ids), h.name)]
  new     = [for h in local.joining : h.name if !contains(keys(data.join.ids), h.name)]
  staying = sort(setsubtract(keys(data.join.members), [for h in local.leaving : h.name]))

  lost         = [for h in group.all : h.name if h.lost]
  dead         = [for h in local.leaving : h.name if contains(data.join.dead, h.name) || (h.lost && contains(local.present, h.name))]
  dead_staying = tolist(setintersection(data.join.dead, local.staying))
  voters       = tolist(setsubtract(keys(data.join.ids), local.dead))

  # A joiner must list exactly the members that there are at its turn.
  turn = { for i, name in local.new : name => i }
  initial_cluster = flatten([
    for name in concat(local.voters, slice(local.new, 0, local.turn[host.name] + 1)) :
    [for url in data.join.hosts[name].peer_urls : "${data.join.hosts[name].name}=${url}"]
  ])

  # Each joiner has a table of its own, so that a later join leaves it alone. One that is
  # behind a firewall is reached at that firewall's address, which forwards the port.
  own_ip = urlhost(local.me.peer_url)
  family = strcontains(local.own_ip, ":") ? "ip6" : "ip"
  bridges = {
    for h in local.joining : "bridge_${replace(replace(urlhost(data.join.hosts[h.name].peer_url), ".", "_"), ":", "_")}" => {
      address = urlhost(data.join.hosts[h.name].peer_url)
      through = try(parseip(h.vars.bridge_ip), urlhost(data.join.hosts[h.name].peer_url))
      port    = urlport(data.join.hosts[h.name].peer_url)
    }
  }
  bridge_rules = {
    for table, b in local.bridges : table => <<-END
      %{if b.through != b.address~}
      chain outgoing {
        type nat hook output priority -100;
        ${local.family} daddr ${b.address} tcp dport ${b.port} dnat ${local.family} to ${b.through}
      }
      %{endif~}
      chain source {
        type nat hook postrouting priority 100;
        ${local.family} daddr ${b.through} tcp dport ${b.port} snat ${local.family} to ${parseip(local.own_ip)}
      }
    END
  }

  new_sans   = distinct(flatten([for name in local.present : [for c in data.join.hosts[name].certificates : c.add_sans]]))
  on_kubeadm = [for name in keys(local.api_servers) : name if contains(["kubeadm", "sealos"], data.join.installer) && contains(local.present, name)]

  # A joiner's certificates are copied from the model's after those have gained these.
  model_sans = flatten([for c in local.model.certificates : c.add_sans])

  new_servers = [for name in local.staying : data.join.hosts[name].client_url]
  endpoints   = join(",", local.new_servers)

  control_plane = [for h in try(group.control_plane, []) : h.name]
  api_servers   = { for name, api in data.api : name => api if length(api.servers) > 0 }
  api           = data.api[host.name]
  old_servers   = { for name, api in local.api_servers : name => [for url, server in api.servers : url if !contains(local.staying, server.host)] }
  stranded      = { for name, urls in local.old_servers : name => urls if length(urls) > 0 }

  administrators = [for name, api in local.api_servers : name if api.kubeadm && !contains(local.lost, name)]
  kubeadm_admin  = slice(local.administrators, 0, min(1, length(local.administrators)))
  external       = anytrue([for found in data.kubeadm : try(found.values.external != null && found.values.external != "", false)])

  # The cluster's endpoint may be the member that is dead.
  own_api = "https://${hostport(data.admin[host.name].api_server.advertise_address, data.admin[host.name].api_server.port)}"
}
