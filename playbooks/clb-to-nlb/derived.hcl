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

  # The old balancer is a CLB or another NLB. Once it is gone, the new one is all that there is to go by.
  from_nlb   = !data.clb.exists && try(data.old_nlb.exists == true, false)
  old        = [for balancer in [data.clb, data.old_nlb, data.nlb] : balancer if try(balancer.exists == true, false)][0]
  old_name   = local.one_way ? "" : local.old.dns_name
  old_groups = local.from_nlb ? setintersection(data.old_nlb.target_groups, data.asg.target_groups) : []

  # An NLB with no security group admits everyone. The servers' own groups keep clients out, by their preserved addresses.
  unguarded = data.nlb.exists && length(data.nlb.security_groups) == 0

  security_groups = length(var.security_groups) > 0 ? var.security_groups : local.old.security_groups
  target_groups   = { for port in keys(local.old.listeners) : port => "${trimsuffix(substr(local.nlb, 0, 26), "-")}-${port}" }
  clb_attached    = data.clb.exists && contains(data.asg.clbs, var.clb)
  old_attached    = local.clb_attached || length(local.old_groups) > 0
  instance_ports  = { for port in keys(local.old.listeners) : port => try(local.old.instance_ports[port], tonumber(port)) }
  balancer_ports  = { for port, ports in { for own, theirs in local.instance_ports : theirs => own... } : port => contains(ports, port) ? port : ports[0] }

  # An NLB's own is 350 seconds, and can be up to 6,000.
  listener_attributes = try(data.clb.idle_timeout > 350, false) ? { "tcp.idle_timeout.seconds" = data.clb.idle_timeout } : {}

  # A server that such an NLB routes to itself times out.
  hairpins = local.unguarded && local.old.internal
  times    = local.hairpins && try(local.me.is_server, false) ? 1 : 10
  provers  = local.hairpins && length(group.servers) == 1 ? local.agents : local.nodes

  # It serves nothing without this run, and so nothing after a rollback.
  nlb_is_new = !data.nlb.exists || (local.old_attached && length(data.nlb.targets) == 0)

  instances = {
    for h in group.servers : h.name => try(
      h.vars.instance_id,
      [for id, ips in data.asg.instances : id if length(setintersection(ips, data.own[h.name].ips)) > 0][0],
      "",
    )
  }

  # A node can still name a CLB that is gone, so its name is also told by its form.
  joins_through = { for name, node in data.node : name => try(lower(urlhost(node.server)), "") }
  old_names = distinct(compact(concat([local.old_name], [
    for name in values(local.joins_through) : name
    if name != data.nlb.dns_name && can(regex("^(internal-)?${lower(var.clb)}-\\d+\\.[a-z0-9-]+\\.elb\\.amazonaws\\.com(\\.cn)?$", name))
  ])))
  on_a_balancer = [for name, through in local.joins_through : name if through != "" && contains(concat(local.old_names, [data.nlb.dns_name]), through)]
  known_names = concat(
    ["", "localhost", "127.0.0.1", data.nlb.dns_name, lower(var.dns_name)], local.old_names, flatten([for own in data.own : own.ips]),
    flatten([for h in group.servers : [lower(h.name), lower(h.address), data.node[h.name].name]]),
  )
  listed = [for node in data.node : node.name]

  # With no balancer to go back to, undoing a repointed node or record would cut it off.
  one_way = !data.clb.exists && !local.from_nlb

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
