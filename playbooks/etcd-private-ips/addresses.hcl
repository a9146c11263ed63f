# A local that refers to host has a value for each host.

locals {
  me       = data.member[host.name]
  no_spare = length(group.etcd) < 3

  candidates = {
    for h in group.etcd : h.name => [
      for ip in data.own[h.name].ips : ip
      if can(h.vars.private_ip) ? try(parseip(h.vars.private_ip) == ip, false) : try(cidrcontains(var.private_cidr, ip), false)
    ]
  }
  private_ip = { for name, ips in local.candidates : name => ips[0] }

  private_networks = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"]
  is_ipv6          = { for name, ip in local.private_ip : name => strcontains(ip, ":") }

  # A move within one IP family leaves alone the private addresses of the other that the member uses.
  used_ips = {
    for name, member in data.member : name => setintersection(data.own[name].ips, flatten([
      [for c in member.certificates : c.sans],
      [for setting, urls in member.settings : [for url in split(",", urls) : try(parseip(urlhost(trimspace(url))), "")] if startswith(setting, "listen-")],
    ]))
  }
  changes_family = {
    for name, member in data.member : name => alltrue([for url in member.peer_urls : strcontains(urlhost(url), ":") != local.is_ipv6[name]])
  }
  other_family_ips = {
    for name, ips in local.used_ips : name => [
      for ip in ips : ip
      if !local.changes_family[name] && strcontains(ip, ":") != local.is_ipv6[name] && anytrue([for network in local.private_networks : cidrcontains(network, ip)])
    ]
  }
  spared_ips = { for h in group.etcd : h.name => concat(local.other_family_ips[h.name], [for ip in try(h.vars.keep_ips, []) : parseip(ip)]) }

  # Every listener that is not on one of these counts as public.
  kept_ips    = { for name, ip in local.private_ip : name => concat(["127.0.0.1", "::1", ip], local.spared_ips[name]) }
  allowed_ips = distinct(flatten(values(local.kept_ips)))

  # The private URLs come first, and keep the scheme and port of the public ones.
  peer_urls = {
    for name, member in data.member : name => concat(
      [urlwithhost(member.listen_peer_url, local.private_ip[name])],
      [for url in member.peer_urls : url if contains(local.other_family_ips[name], try(parseip(urlhost(url)), ""))],
    )
  }
  client_urls = {
    for name, member in data.member : name => concat(
      [urlwithhost(member.listen_client_url, local.private_ip[name])],
      [for url in member.client_urls : url if contains(local.other_family_ips[name], try(parseip(urlhost(url)), ""))],
    )
  }
  endpoints = join(",", [for urls in local.client_urls : urls[0]])

  main_listeners = { listen-peer-urls = local.me.listen_peer_urls, listen-client-urls = local.me.listen_client_urls }
  listeners = merge(local.main_listeners, {
    for setting, urls in local.me.settings : setting => compact([for url in split(",", urls) : trimspace(url)])
    if contains(["listen-metrics-urls", "listen-client-http-urls"], setting)
  })
  public_listeners = {
    for setting, urls in local.listeners : setting => [for url in urls : url if !contains(local.kept_ips[host.name], try(parseip(urlhost(url)), "127.0.0.1"))]
  }
  closed_listeners = [for url in flatten(values(local.public_listeners)) : url if contains(data.own[host.name].ips, parseip(urlhost(url)))]
  wildcards        = { for setting, urls in local.public_listeners : setting => [for url in urls : url if contains(["0.0.0.0", "::"], parseip(urlhost(url)))] }

  private_listeners = merge(
    { for setting, urls in local.public_listeners : setting => distinct([for url in urls : urlwithhost(url, local.private_ip[host.name])]) },
    { listen-peer-urls = [local.peer_urls[host.name][0]], listen-client-urls = [local.client_urls[host.name][0]] },
  )

  # A wildcard covers the private address already, and a second listener would clash with it.
  missing_listeners = {
    for setting, urls in local.private_listeners : setting => [
      for url in urls : url
      if !contains(local.listeners[setting], url) && !contains([for wildcard in local.wildcards[setting] : urlport(wildcard)], urlport(url))
    ]
  }

  # Either wildcard takes connections of both families. What stays must then be named: loopback, and the spared addresses.
  covered_ips = {
    for setting in keys(local.listeners) : setting => concat(
      setting == "listen-peer-urls" ? [] : concat(["127.0.0.1"], data.own[host.name].loopback),
      [for ip in local.spared_ips[host.name] : ip if contains(data.own[host.name].ips, ip)],
    )
  }
  final_listeners = {
    for setting, urls in local.listeners : setting => distinct(concat(
      [for url in urls : url if !contains(local.public_listeners[setting], url)],
      local.private_listeners[setting],
      flatten([for url in local.wildcards[setting] : [for ip in local.covered_ips[setting] : urlwithhost(url, ip)]]),
    ))
  }
  ports = distinct(concat(
    [urlport(local.me.listen_client_url), urlport(local.me.listen_peer_url)],
    [for url in flatten(values(local.private_listeners)) : urlport(url)],
  ))

  tls_ports = {
    for port, tls in {
      client = { url = local.me.listen_client_url, address = local.me.client_address, cert_file = local.me.cert_file, client_cert = local.me.client_cert, client_key = local.me.client_key }
      peer   = { url = local.me.listen_peer_url, address = local.me.peer_address, cert_file = local.me.peer_cert_file, client_cert = local.me.peer_client_cert_file, client_key = local.me.peer_client_key_file }
    } : port => tls if startswith(tls.url, "https:")
  }

  # Peers accept a certificate with no names from any address, and would stop if it had one.
  certificates = { for path, c in local.me.certificates : path => c if length(c.sans) > 0 }

  # For each of the host's certificates, the first place that has its CA's key:
  # the host itself, then any other member, then this machine.
  signers = {
    for path, own in local.me.certificates : path => concat(
      [for c in concat([own], flatten([for m in data.member : values(m.certificates)])) : { ca_key = c.ca_key, ca_host = c.ca_host } if c.issuer == own.issuer && c.ca_key != ""],
      [{ ca_key = var.ca_key_file, ca_host = "local" }],
    )[0]
  }

  # A node also has the addresses of its pod network, and under IPVS those of every Service.
  other_ips      = setsubtract(data.own[host.name].ips, local.kept_ips[host.name])
  known_ips      = setintersection(local.other_ips, flatten([host.address, [for c in local.me.certificates : c.sans]]))
  public_ips     = length(local.known_ips) > 0 ? local.known_ips : local.other_ips
  firewall_rules = <<-END
    chain input {
      type filter hook input priority 0;
    %{for ip in local.public_ips~}
      iifname != "lo" ${strcontains(ip, ":") ? "ip6" : "ip"} daddr ${ip} tcp dport { ${join(", ", local.ports)} } drop
    %{endfor~}
    }
  END

  clock_offsets  = [for member in data.member : member.clock_offset]
  clock_skew     = max(local.clock_offsets...) - min(local.clock_offsets...)
  public_clients = coalesce(join("; ", [for name, clients in data.public : "${join(", ", clients.addresses)} (to ${name})" if try(length(clients.addresses), 0) > 0]), "none")
}
