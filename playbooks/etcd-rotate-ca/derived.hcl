# A local that refers to host has a value for each host.

locals {
  others   = setsubtract([for h in concat(try(group.etcd_clients, []), try(group.control_plane, [])) : h.name], local.names)
  names    = [for h in group.etcd : h.name]
  everyone = concat(tolist(local.others), local.names)
  lost     = [for h in group.all : h.name if h.lost]

  api_servers = { for name, api in data.api : name => api if length(api.servers) > 0 }
  here        = data.rotation.hosts[host.name]

  brought  = { for role, file in { client = var.new_ca_cert, peer = var.new_peer_ca_cert } : role => file if file != "" }
  makes    = length(local.brought) == 0
  cas      = data.rotation.authorities
  new_keys = { for role, ca in local.cas : role => local.makes ? ca.key : role == "peer" ? var.new_peer_ca_key : var.new_ca_key }
  old_keys = merge([
    for role, ca in local.cas : { for key in ca.keys : "${key.path} on ${key.host}" => merge(key, { role = role }) if !contains(local.lost, key.host) }
  ]...)

  # Clients outside need only the CA of the client port.
  for_clients = try("${local.cas.client.cert} on ${local.cas.client.host}", "none, as only the peers' CA changes")
  own_ips     = concat(["127.0.0.1", "::1"], flatten([for own in data.own : own.ips]))
  outsiders   = setsubtract(flatten([for seen in data.clients : try(coalesce(seen.addresses, []), [])]), local.own_ips)
}
