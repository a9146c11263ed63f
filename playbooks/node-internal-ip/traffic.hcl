# What else follows a node's address.

locals {
  proxy             = merge({ mode = "", addresses = "" }, try(data.proxy.values, {}))
  ports_follow_node = strcontains(local.proxy.addresses, "primary") || (local.proxy.mode == "nftables" && !strcontains(local.proxy.addresses, "/"))
  node_ports        = [for name, service in data.services.items : name if contains(["NodePort", "LoadBalancer"], service.type)]

  ip_blocks = {
    for name, policy in data.policies.items : name => flatten([
      for rule in try(jsondecode(policy.egress), []) : [for peer in try(rule.to, []) : peer.ipBlock if can(peer.ipBlock)]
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
