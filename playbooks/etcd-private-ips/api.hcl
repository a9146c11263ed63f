locals {
  control_plane = [for h in try(group.control_plane, []) : h.name]
  api_servers   = { for name, api in data.api : name => api if length(api.servers) > 0 }
  api           = data.api[host.name]

  stacked_on_kubeadm = [for name in keys(local.api_servers) : name if contains(["kubeadm", "sealos"], try(data.member[name].installer, ""))]

  moving = anytrue([for name, member in data.member : length(setsubtract(member.client_urls, local.client_urls[name])) > 0])
  known  = { for name, api in local.api_servers : name => distinct([for server in api.servers : server.host]) }
  narrow = [for name, members in local.known : name if length(members) == 1 && length(group.etcd) > 1 && local.moving]

  other_members = contains(local.narrow, host.name) ? tolist(setsubtract(keys(data.member), local.known[host.name])) : []
  public_servers = {
    for url, server in local.api.servers : url => server.host if length(setsubtract(server.addresses, local.kept_ips[server.host])) > 0
  }
  new_servers = [for name in values(local.public_servers) : local.client_urls[name][0]]
  old_servers = concat(keys(local.public_servers), flatten([for name in local.other_members : setsubtract(data.member[name].client_urls, local.client_urls[name])]))
}
