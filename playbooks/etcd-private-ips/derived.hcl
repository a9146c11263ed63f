# A local that refers to host has a value for each host.

locals {
  me       = data.member[host.name]
  move     = data.move.hosts[host.name]
  no_spare = length(group.etcd) < 3
  managed  = anytrue([for manager in data.manager : manager.name != ""])
  members  = { for name, member in data.member : name => merge(member, { user = var.etcd_user, password = var.etcd_password }) }

  lost         = [for h in group.all : h.name if h.lost]
  allow_outage = local.no_spare || var.allow_outage

  candidates = {
    for h in group.etcd : h.name => [
      for ip in data.own[h.name].ips : ip
      if can(h.vars.private_ip) ? try(parseip(h.vars.private_ip) == ip, false) : try(cidrcontains(var.private_cidr, ip), false)
    ] if contains(keys(data.own), h.name)
  }
  private_ip   = { for name, ips in local.candidates : name => ips[0] }
  live_ip      = { for name, ip in local.private_ip : name => ip if !contains(local.lost, name) }
  private_urls = [for urls in data.move.client_urls : urls[0]]
  endpoints    = join(",", local.private_urls)
  clients      = setsubtract(concat([for h in try(group.etcd_clients, []) : h.name], keys(local.api_servers)), local.lost)

  # The kubelet takes a quarter of a minute to replace a pod, so a pod's first restart does the work of two.
  pods = [for name, member in data.member : name if startswith(member.unit, "pod:")]

  keeping        = [for name, member in data.member : name if member.keeps_certificates]
  stopping       = distinct([for member in data.member : member.version if can(regex("^3\\.2\\.", member.version))])
  restarts       = 3 * length(group.etcd) - length(local.pods) + length(local.keeping)
  closing_probes = setsubtract(local.me.probed_hosts, concat(["localhost"], local.move.kept_ips))

  outage = local.managed ? "" : join(" ", compact([
    length(local.stopping) == 0 ? "None." : "etcd ${join(" and ", local.stopping)} hands over leadership only as it stops, so writes can stall for a second or two at a leader's restart, and a member is away some seconds longer.",
    length(local.keeping) == 0 ? "" : "The release on ${join(", ", local.keeping)} serves a new certificate only after a restart, so it restarts once more.",
  ]))

  # Many releases take clients' requests on the peer port too.
  exposed  = [for name, member in data.member : name if member.cert_file != "" && startswith(member.listen_peer_url, "http://") && contains(["localhost", "127.0.0.1", "::1"], urlhost(member.listen_peer_url))]
  exposure = length(local.exposed) == 0 ? "" : " The peer port of ${join(", ", local.exposed)} has no TLS and leaves loopback, so whoever is on the private network can then get past the client certificates."

  clock_offsets  = [for member in data.member : member.clock_offset]
  clock_skew     = max(local.clock_offsets...) - min(local.clock_offsets...)
  public_clients = coalesce(join("; ", [for name, clients in data.public : "${join(", ", clients.addresses)} (to ${name})" if try(length(clients.addresses), 0) > 0]), "none")

  firewall_rules = <<-END
    chain input {
      type filter hook input priority 0;
    %{for ip in local.move.public_ips~}
      iifname != "lo" ${strcontains(ip, ":") ? "ip6" : "ip"} daddr ${ip} tcp dport { ${join(", ", local.move.ports)} } drop
    %{endfor~}
    }
  END
}

# The API servers.

locals {
  control_plane = [for h in try(group.control_plane, []) : h.name]
  api_servers   = { for name, api in data.api : name => api if length(api.servers) > 0 }
  api           = data.api[host.name]

  stacked_on_kubeadm = [for name in setsubtract(keys(local.api_servers), local.lost) : name if contains(["kubeadm", "sealos"], try(data.member[name].installer, ""))]

  # One that knows a single member is given the others, for as long as the members have public URLs.
  public_urls   = { for name, member in data.member : name => setsubtract(member.client_urls, data.move.client_urls[name]) }
  moving        = anytrue([for urls in local.public_urls : length(urls) > 0])
  known         = { for name, api in local.api_servers : name => distinct([for server in api.servers : server.host]) }
  narrow        = [for name, members in local.known : name if length(members) == 1 && length(group.etcd) > 1 && local.moving]
  other_members = contains(local.narrow, host.name) ? tolist(setsubtract(keys(data.member), local.known[host.name])) : []

  # Where that is the member on its own host, it ends up with the private URLs alone. A stopping member waits 7 s on
  # each listener that an API server uses. After the first member's turn, those URLs are all that it needs.
  same_scheme   = [for name, api in local.api_servers : name if alltrue([for url in keys(api.servers) : split(":", url)[0] == split(":", local.private_urls[0])[0]])]
  beside_member = [for name in local.narrow : name if local.known[name][0] == name && contains(local.same_scheme, name)]
  switching     = [for name in local.beside_member : name if name != group.etcd[0].name]
  early_clients = local.moving && length(concat(local.pods, local.switching)) > 0
  loopback      = contains(local.beside_member, host.name) ? ["127.0.0.1", "::1"] : []

  leaving_servers = {
    for url, server in local.api.servers : url => server.host
    if length(setsubtract(server.addresses, setsubtract(data.move.hosts[server.host].kept_ips, local.loopback))) > 0
  }
  # Each keeps its scheme and its port, if the member listens so.
  successors = {
    for url, name in local.leaving_servers : url => [
      for private in concat([urlwithhost(url, local.private_ip[name])], data.move.client_urls[name]) : private
      if contains(concat(try(data.move.hosts[name].close["listen-client-urls"], []), data.move.client_urls[name]), private)
    ][0]
  }
  new_servers = values(local.successors)
  old_servers = concat(keys(local.leaving_servers), flatten([for name in local.other_members : local.public_urls[name]]))

  schemes = [for url in keys(local.api.servers) : split(":", url)[0]]
  wider_servers = [
    for url in flatten([for name in local.other_members : [data.member[name].client_urls, data.move.client_urls[name]]]) : url
    if contains(local.schemes, split(":", url)[0]) || !contains(local.same_scheme, host.name)
  ]
}

# kubeadm's own record of the cluster.

locals {
  administrators = [for name, api in local.api_servers : name if api.kubeadm && !contains(local.lost, name)]
  kubeadm_admin  = slice(local.administrators, 0, min(1, length(local.administrators)))
  kubeadm        = merge({ external = "", etcd_flags = "", api_flags = "" }, [for found in data.kubeadm : found.values]...)

  external         = local.kubeadm.external != ""
  external_leaving = { for url, private in local.successors : url => private if strcontains(local.kubeadm.external, jsonencode(url)) }

  pinned = flatten([
    regexall("\"((?:listen|advertise|initial-advertise)-(?:client|peer)-urls|initial-cluster)\"", local.kubeadm.etcd_flags),
    regexall("\"(etcd-servers)\"", local.kubeadm.api_flags),
  ])
}
