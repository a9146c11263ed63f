# A local that refers to host has a value for each host.

locals {
  others   = setsubtract([for h in concat(try(group.etcd_clients, []), try(group.control_plane, [])) : h.name], local.names)
  names    = [for h in group.etcd : h.name]
  everyone = concat(tolist(local.others), local.names)
  lost     = [for h in group.all : h.name if h.lost]

  api_servers = { for name, api in data.api : name => api if length(api.servers) > 0 || try(data.rotation.hosts[name].api_reads, false) }
  folders     = { for h in group.all : h.name => try(h.vars.etcd_client.folders, []) if contains(local.everyone, h.name) }
  here        = data.rotation.hosts[host.name]

  brought      = { for role, file in { client = var.new_ca_cert, peer = var.new_peer_ca_cert } : role => file if file != "" }
  makes        = length(local.brought) == 0
  cas          = data.rotation.authorities
  signing_keys = { for role, ca in local.cas : role => local.makes ? ca.key : role == "peer" ? var.new_peer_ca_key : var.new_ca_key }
  old_keys = merge([
    for role, ca in local.cas : { for key in ca.keys : "${key.path} on ${key.host}" => merge(key, { role = role, replaced = local.makes && (key.host == "local") == (ca.host == "local") }) if !contains(local.lost, key.host) }
  ]...)

  # Clients outside need only the CA of the client port.
  for_clients = try("${local.cas.client.cert} on ${local.cas.client.host}", "none, as only the peers' CA changes")
  own_ips     = concat(["127.0.0.1", "::1"], flatten([for own in data.own : own.ips]))
  connected   = flatten([for seen in data.clients : try(coalesce(seen.addresses, []), [])])
  outsiders   = setsubtract(local.connected, local.own_ips)
  insiders    = setintersection(local.connected, local.own_ips)

  kept_keys = flatten([for name, h in data.rotation.hosts : [for c in h.certificates : "${c.key} on ${name}" if c.key_id == ""]])
}
