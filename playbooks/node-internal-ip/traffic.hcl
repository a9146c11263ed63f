# What else follows a node's address.

locals {
  proxy = merge({ mode = "", addresses = "" }, try(data.proxy.values, {}))
  proxies = concat([local.proxy], [
    for node in data.rancher : {
      mode      = join("", flatten(regexall("proxy-mode=(\\w+)", node.proxy_args)))
      addresses = join("", flatten(regexall("nodeport-addresses=(\\S+)", node.proxy_args)))
    }
  ])
  ports_follow_node = anytrue([for p in local.proxies : strcontains(p.addresses, "primary") || (p.mode == "nftables" && !strcontains(p.addresses, "/"))])
  node_ports        = [for name, service in data.services.items : name if contains(["NodePort", "LoadBalancer"], service.type)]

  api_ports = distinct(concat([6443], [for address in local.private_apis : tonumber(urlport("https://${address}"))]))
  ip_blocks = {
    for name, policy in data.policies.items : name => flatten([
      for rule in try(jsondecode(policy.egress), []) : [for peer in try(rule.to, []) : peer.ipBlock if can(peer.ipBlock)]
      if length(try(rule.ports, [])) == 0 || anytrue([
        for pair in setproduct(range(length(try(rule.ports, []))), local.api_ports) :
        try(rule.ports[pair[0]].protocol, "TCP") == "TCP" &&
        try(rule.ports[pair[0]].port <= pair[1] && pair[1] <= try(rule.ports[pair[0]].endPort, rule.ports[pair[0]].port), true)
      ])
    ])
  }
  admitted = {
    for name, blocks in local.ip_blocks : name => [
      for ip in concat(values(local.advertised), values(local.private_ips)) : ip
      if anytrue([for b in blocks : cidrcontains(b.cidr, ip) && !anytrue([for cidr in try(b.except, []) : cidrcontains(cidr, ip)])])
    ]
  }

  narrow_policies = [
    for name, ips in local.admitted : name
    if anytrue([
      for api in local.moving_api :
      contains(ips, local.advertised[api]) && !contains(ips, local.private_ips[api])
    ])
  ]
}
