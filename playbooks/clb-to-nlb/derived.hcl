# What follows from the CLB's name. A local that refers to host has a value for each host.

locals {
  agents = try(group.agents, [])
  nodes  = concat(group.servers, local.agents)
  me     = data.node[host.name]
  first  = data.node[group.servers[0].name]

  members  = { for name, node in data.node : name => node.etcd if node.etcd != null }
  no_spare = length(local.members) > 0 ? length(local.members) < 3 : length(group.servers) < 2

  # From 2.5 on, the module cuts the cluster's name at 18 characters, where it was 23.
  module_name = endswith(var.clb, "-rke2-cp") ? "${substr(trimsuffix(var.clb, "-rke2-cp"), 0, 18)}-rke2-cp" : var.clb
  nlb         = coalesce(var.nlb, var.terraform ? local.module_name : var.clb)

  # Once the CLB is gone, the NLB is all that there is to go by.
  old = {
    vpc             = data.clb.exists ? data.clb.vpc : data.nlb.vpc
    subnets         = data.clb.exists ? data.clb.subnets : data.nlb.subnets
    internal        = data.clb.exists ? data.clb.internal : data.nlb.internal
    listeners       = data.clb.exists ? data.clb.listeners : data.nlb.listeners
    security_groups = data.clb.exists ? data.clb.security_groups : data.nlb.security_groups
  }
  security_groups = length(var.security_groups) > 0 ? var.security_groups : local.old.security_groups
  target_groups   = { for port in keys(local.old.listeners) : port => "${trimsuffix(substr(local.nlb, 0, 26), "-")}-${port}" }
  clb_attached    = data.clb.exists && contains(data.asg.clbs, var.clb)

  instances = {
    for h in group.servers : h.name => try(
      h.vars.instance_id,
      [for id, ips in data.asg.instances : id if length(setintersection(ips, data.own[h.name].ips)) > 0][0],
      "",
    )
  }

  # A node can still name a CLB that is gone, so its name is also told by its form.
  joins_through = { for name, node in data.node : name => try(lower(urlhost(node.server)), "") }
  old_names = distinct(compact(concat([data.clb.dns_name], [
    for name in values(local.joins_through) : name
    if can(regex("^(internal-)?${lower(var.clb)}-\\d+\\.[a-z0-9-]+\\.elb\\.amazonaws\\.com(\\.cn)?$", name))
  ])))
  on_a_balancer = [for name, through in local.joins_through : name if through != "" && contains(concat(local.old_names, [data.nlb.dns_name]), through)]
  known_names = concat(
    ["", "localhost", "127.0.0.1", data.nlb.dns_name, lower(var.dns_name)], local.old_names, flatten([for own in data.own : own.ips]),
    flatten([for h in group.servers : [lower(h.name), lower(h.address), data.node[h.name].name]]),
  )
  listed = [for node in data.node : node.name]

  # With no CLB to go back to, undoing a repointed node or record would cut it off.
  one_way = !data.clb.exists

  # If every node goes by a name of your own, the certificates need no other.
  needs_name = var.dns_name == "" || length(local.on_a_balancer) > 0
  names      = merge(local.needs_name ? { nlb = step.nlb.dns_name } : {}, var.dns_name == "" ? {} : { own = var.dns_name })
  new_server = trimsuffix(urlwithhost(local.me.server, step.nlb.dns_name), "/")
  in_route53 = var.dns_name != "" && var.route53

  # Holds if each address of $NAME is one of $NLB's.
  leads_to_nlb = <<-END
    addresses() { getent ahosts "$1" | cut -d ' ' -f 1 | sort -u; }
    own=$(addresses "$NAME") nlb=$(addresses "$NLB")
    echo "$NAME leads to" $own", and the NLB is at" $nlb >&2
    [ -n "$own" ] && ! echo "$own" | grep -qvxF "$nlb"
  END
}
