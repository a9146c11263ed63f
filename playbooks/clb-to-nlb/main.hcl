playbook {
  description = "Move an RKE2 or K3s control plane from a Classic Load Balancer, or an NLB without security groups, to an NLB. Both serve until the cut-over."
  outage = (!local.needs_name ? "None, and nothing restarts. Open connections through the CLB are cut at the cut-over, and reconnect."
    : local.no_spare ? "The API is down while a server restarts, because the control plane has none to spare. Workloads keep running."
    : "None for new connections. Each server leaves the balancers before it restarts. Open watches reconnect."
  )
}

# Look, and refuse if anything is wrong. derived.hcl works out the names.

data "aws_account" "aws" {
  via     = "local"
  region  = var.region
  profile = var.profile
}

data "aws_nlb" "nlb" {
  via      = "local"
  account  = data.aws
  name     = local.nlb
  required = false
}

data "aws_nlb" "old_nlb" {
  via      = "local"
  when     = local.nlb != var.clb
  account  = data.aws
  name     = var.clb
  required = false
}

data "aws_clb" "clb" {
  via      = "local"
  account  = data.aws
  name     = var.clb
  required = !data.nlb.exists && !try(data.old_nlb.exists == true, false)
}

data "aws_autoscaling_group" "asg" {
  via           = "local"
  account       = data.aws
  name          = var.autoscaling_group
  clb           = var.clb
  target_groups = concat(data.nlb.target_groups, local.from_nlb ? data.old_nlb.target_groups : [])
}

data "aws_record" "record" {
  via     = "local"
  when    = local.in_route53
  account = data.aws
  name    = var.dns_name
}

data "rancher_node" "node" {
  hosts = local.nodes
  unit  = try(host.vars.rancher_unit, "")
}

data "addresses" "own" {
  hosts = group.servers
}

data "rancher_cluster" "all" {
  via = "local"
  api = local.first
}

check "assert" "inventory" {
  description = "The group servers matches the Auto Scaling group"

  via       = "local"
  condition = sort(values(local.instances)) == sort(keys(data.asg.instances))
  message   = <<-END
    ${data.asg.name} has ${join(", ", [for id, ips in data.asg.instances : "${id} (${join(", ", ips)})"])},
    and the inventory has ${join(", ", [for name, id in local.instances : "${name} (${coalesce(id, "none of them")})"])}.
    List every server once. If its addresses do not tell which instance it is, set instance_id in its vars.
  END
}

check "assert" "roles" {
  description = "Servers and agents are in their own groups"

  hosts     = local.nodes
  condition = local.me.is_server == contains(keys(local.instances), host.name)
  message   = "It runs ${local.me.unit}. Put it in the group ${local.me.is_server ? "servers" : "agents"}, and in that one only."
}

check "assert" "every_node" {
  description = "The inventory has every Node"

  via       = "local"
  when      = local.old_attached && local.needs_name && !var.allow_other_nodes
  condition = length(setsubtract(data.all.names, local.listed)) == 0
  message   = <<-END
    These would be left on the CLB, and would hide it until their next restart: ${join(", ", setsubtract(data.all.names, local.listed))}.
    Add them to the group agents. If you will replace them yourself, give --var allow_other_nodes=true.
  END
}

check "assert" "known_name" {
  description = "Every node joins through a name that this run knows"

  hosts     = local.nodes
  condition = contains(local.known_names, local.joins_through[host.name])
  message   = "It joins through ${local.me.server}, which would stop working if that leads to the CLB. Give that name as dns_name."
}

check "assert" "own_nlb" {
  description = "No other cluster is behind an NLB of that name"

  via       = "local"
  condition = length(setsubtract(data.nlb.targets, keys(data.asg.instances))) == 0
  message   = "The NLB ${local.nlb} exists, and has targets that are not in ${data.asg.name}: ${join(", ", setsubtract(data.nlb.targets, keys(data.asg.instances)))}. Choose another name as nlb."
}

check "assert" "no_refresh" {
  description = "No instance refresh is in progress"

  via       = "local"
  condition = !data.asg.refreshing
  message   = "An instance refresh is replacing the servers of ${data.asg.name}. Wait for it, or cancel it."
}

check "assert" "listeners" {
  description = "The CLB passes the cluster's ports through as TCP"

  via = "local"
  condition = alltrue(concat(
    [for protocol in values(local.old.listeners) : protocol == "TCP"],
    [for port in local.first.ports : contains(values(local.instance_ports), port)],
  ))
  message = "The balancer needs TCP listeners that lead to ${join(" and ", local.first.ports)}, and no other sort. It has ${jsonencode(local.old.listeners)}."
}

check "assert" "changeable" {
  description = "Each server's certificate can change"

  hosts     = local.nodes
  when      = local.needs_name
  condition = !local.me.static
  message   = "Its serving secret has the annotation listener.cattle.io/static=true, so no name is ever added. Replace that certificate yourself, or remove the annotation."
}

check "tcp" "ports" {
  description = "Every server listens on each port that the load balancer forwards to, as target group health checks require"

  hosts    = group.servers
  for_each = [for port in values(local.instance_ports) : tostring(port) if !contains(local.me.ports, port)]
  address  = hostport(data.asg.instances[local.instances[host.name]][0], each.key)
  timeout  = var.preflight_timeout
}

check "assert" "guarded" {
  description = "A new NLB gets security groups"

  via       = "local"
  when      = !data.nlb.exists
  condition = length(local.security_groups) > 0
  message   = "It could never have one later. Give security_groups: one that admits your clients, and that the servers admit. rke2-aws-tf has one that is named like its balancer."
}

check "assert" "from_nlb" {
  description = "The old and the new NLB can exist side by side"

  via       = "local"
  when      = local.from_nlb
  condition = !var.delete_clb && length(setintersection(data.old_nlb.target_groups, values(local.target_groups))) == 0
  message   = var.delete_clb ? "${var.clb} is an NLB. Leave delete_clb out, and delete it yourself afterwards." : "Their target groups would have the same names. Choose an nlb that differs in its first 26 characters."
}

check "assert" "module_nlb" {
  description = "Terraform will not replace the new NLB because of its name"

  via       = "local"
  when      = var.terraform && local.from_nlb
  condition = can(regex("^.{1,18}-rke2-cp$", local.nlb))
  message   = <<-END
    rke2-aws-tf 2.5 calls its NLB ${local.module_name}, and replaces one of another name. If the old NLB has that name, move twice:
    first to any other with --var terraform=false, then delete the old one, and then move from that to the module's name.
  END
}

check "assert" "module_names" {
  description = "Terraform will not replace any resource because of its name"

  via       = "local"
  when      = var.terraform && data.clb.exists
  condition = endswith(local.nlb, "-rke2-cp") && local.nlb == local.module_name && (local.nlb == var.clb || length(var.security_groups) > 0 || data.nlb.exists)
  message   = <<-END
    The module calls both the NLB and its security group ${local.module_name}, and replaces whatever has another name.
    Leave nlb unset. If the CLB's group has a longer name, make one of that name, let the servers admit it, give it as
    security_groups, and swap it into Terraform's state. Without the module, give --var terraform=false.
  END
}

check "assert" "record" {
  description = "Your DNS name points at the load balancer"

  via       = "local"
  when      = local.in_route53
  condition = length(setintersection(data.record.targets, concat(local.old_names, [data.nlb.dns_name]))) > 0
  message   = "${var.dns_name} points at ${join(", ", data.record.targets)}, which is neither balancer. Check dns_name, or give --var route53=false."
}

check "rancher_ready" "ready" {
  description = "Every node is ready, and the servers' certificates have your DNS name if you gave one"

  hosts   = local.nodes
  node    = local.me
  api     = local.first
  names   = compact([var.dns_name])
  timeout = var.preflight_timeout
}

check "etcd_health" "healthy" {
  description = "Every etcd member is a healthy voter"

  via     = "local"
  when    = length(local.members) > 0
  members = local.members
  timeout = var.preflight_timeout
}

check "aws_target_health" "clb" {
  description = "Every server is in service behind the CLB"

  via       = "local"
  when      = local.clb_attached && local.needs_name && length(data.nlb.targets) == 0
  account   = data.aws
  clb       = var.clb
  instances = values(local.instances)
  timeout   = var.preflight_timeout
}

watch "rancher_endpoint" "own_name" {
  description = "Your DNS name leads to a ready API server"

  via      = group.servers[0]
  when     = var.dns_name != ""
  node     = local.first
  address  = var.dns_name
  ports    = local.balancer_ports
  times    = 1
  interval = "1s"
  timeout  = "10s"
}

# Build the NLB beside the CLB. A server that was launched now would have only one of the names.

step "aws_suspend" "hold_still" {
  temporary = true
  via       = "local"
  account   = data.aws
  group     = data.asg.name
  processes = local.suspended
}

step "aws_nlb" "nlb" {
  via             = "local"
  account         = data.aws
  name            = local.nlb
  subnets         = local.old.subnets
  internal        = local.old.internal
  security_groups = local.security_groups
  attributes      = { "load_balancing.cross_zone.enabled" = "true" }
  tags            = local.old.tags
  delete_adopted  = local.upgrades
  timeout         = var.balancer_timeout
}

# With the client's address preserved, a server that is routed to itself times out. Without, only the NLB can keep clients out.
step "aws_target_group" "target_group" {
  via            = "local"
  for_each       = local.target_groups
  account        = data.aws
  name           = each.value
  port           = local.instance_ports[each.key]
  vpc            = local.old.vpc
  attributes     = local.unguarded ? {} : { "preserve_client_ip.enabled" = "false" }
  health_check   = data.clb.health_check
  tags           = local.old.tags
  delete_adopted = local.upgrades
}

step "aws_listener" "listener" {
  via            = "local"
  for_each       = local.target_groups
  account        = data.aws
  nlb            = local.nlb
  port           = each.key
  target_group   = each.value
  attributes     = local.listener_attributes
  tags           = local.old.tags
  delete_adopted = local.upgrades
}

step "aws_security_groups" "admit" {
  description = "Add the security groups to the servers, because an NLB that was created without any can never have them"

  hosts    = group.servers
  via      = "local"
  when     = local.unguarded
  account  = data.aws
  instance = local.instances[host.name]
  add      = local.security_groups
}

step "aws_attachment" "attach" {
  via          = "local"
  for_each     = local.target_groups
  account      = data.aws
  group        = data.asg.name
  target_group = each.value
  timeout      = var.balancer_timeout
}

check "aws_target_health" "targets" {
  description = "Every server is healthy in each target group"

  via          = "local"
  for_each     = local.target_groups
  account      = data.aws
  target_group = each.value
  instances    = values(local.instances)
  timeout      = var.balancer_timeout
}

step "file" "terraform_back" {
  description = "Write the Terraform blocks that a rollback after the module upgrade will need"

  via     = "local"
  when    = local.upgrades && !local.from_nlb
  path    = local.back_file
  content = local.back_blocks
}

check "aws_join_token" "token_is_back" {
  description = "The join token still exists after the module's downgrade"

  via       = "local"
  when      = local.upgrades
  direction = "rollback"
  account   = data.aws
  names     = local.old_names
  timeout   = var.check_timeout
}

checkpoint "balancer" {
  description = "Create the NLB alongside the CLB"
}

# A rollback takes the NLB down only if no new server would look for it. One that
# cannot reach its balancer may found a cluster of its own.
check "aws_user_data" "nlb_unused" {
  description = "No launch template refers to the NLB"

  via       = "local"
  when      = local.nlb_is_new
  direction = "rollback"
  account   = data.aws
  lacks     = step.nlb.dns_name
  message   = local.way_back
  timeout   = var.check_timeout
}

check "command" "name_is_back" {
  description = "Your DNS name no longer resolves to the NLB"

  via       = group.servers[0]
  when      = var.dns_name != "" && !var.route53 && local.nlb_is_new
  direction = "rollback"
  env       = { NAME = var.dns_name, NLB = step.nlb.dns_name }
  run       = "! (${local.leads_to_nlb})"
  timeout   = var.check_timeout
}

module "san" {
  source = "add-tls-san"
  when   = local.needs_name

  names = [step.nlb.dns_name]
  drain = {
    clb = local.clb_attached ? var.clb : ""
    # An NLB that this run has made has no clients yet.
    target_groups = concat(data.nlb.target_groups, tolist(local.old_groups))
    instances     = local.instances
    region        = data.aws.region
    profile       = data.aws.profile
  }
  node_timeout      = var.node_timeout
  balancer_timeout  = var.balancer_timeout
  preflight_timeout = var.check_timeout
  patience          = var.patience
}

checkpoint "no_clb" {
  description  = "There is no load balancer to roll back to"
  when         = local.one_way
  irreversible = true
}

# Repoint. An agent's first start with a new server has nothing to fall back on, so prove the way from every node first.

check "rancher_endpoint" "through_nlb" {
  description = "Every node reaches the cluster through the NLB, every time"

  hosts    = local.provers
  for_each = local.names
  node     = local.me
  address  = step.nlb.dns_name
  name     = each.value
  ports    = local.balancer_ports
  times    = local.times
  timeout  = var.check_timeout
}

check "rancher_endpoint" "from_here" {
  description = "This machine reaches the cluster through the NLB, every time"

  via      = "local"
  when     = !local.old.internal || length(var.kubeconfigs) > 0
  for_each = local.names
  node     = local.first
  ports    = local.balancer_ports
  address  = step.nlb.dns_name
  name     = each.value
  timeout  = var.check_timeout
}

# systemd must hear of an edited flag in either direction, so that happens where the run or its rollback ends.
step "command" "reload" {
  temporary = true
  hosts     = [for name in local.on_a_balancer : name if data.node[name].is_server && data.node[name].server_is_flag]
  done_when = "test -e /run/migrate-reload-owed"
  run       = "touch /run/migrate-reload-owed"
  undo      = "systemctl daemon-reload && rm -f /run/migrate-reload-owed"
}

step "rancher_config" "servers" {
  needs_restart = false

  description = "Set the new server URL on the servers, which read it at their next start and need no restart"

  hosts     = [for name in local.on_a_balancer : name if data.node[name].is_server]
  node      = local.me
  set       = { server = local.new_server }
  keep_when = local.one_way
}

rolling "agents" {
  hosts = [for h in local.agents : h if contains(local.on_a_balancer, h.name)]
  batch = var.agent_batch

  gate "rancher_ready" "ready" {
    node    = local.me
    api     = local.first
    timeout = var.node_timeout
  }
  step "rancher_config" "agent" {
    node      = local.me
    set       = { server = local.new_server }
    keep_when = local.one_way
  }
  step "rancher_restart" "agent_restart" {
    node       = local.me
    server     = local.new_server
    restart_on = [step.agent]
    keep_when  = local.one_way
    timeout    = var.node_timeout
  }
  check "rancher_ready" "joined" {
    description = "The agent has joined through the NLB"

    node    = local.me
    api     = local.first
    server  = local.new_server
    timeout = var.node_timeout
  }
}

step "kubeconfig" "kubeconfig" {
  via       = "local"
  for_each  = var.kubeconfigs
  path      = each.key
  from      = local.old_names
  to        = var.dns_name != "" ? var.dns_name : step.nlb.dns_name
  keep_when = local.one_way
}

step "aws_record" "record" {
  via        = "local"
  when       = local.in_route53
  account    = data.aws
  name       = var.dns_name
  from       = local.old_names
  to         = step.nlb.dns_name
  to_zone_id = step.nlb.zone_id
  keep_when  = local.one_way
  timeout    = var.dns_timeout
}

step "file" "terraform" {
  description = "Write the Terraform blocks that import the NLB and keep the old load balancer"

  via     = "local"
  when    = local.upgrades
  path    = var.terraform_file
  content = local.terraform_blocks
}

data "aws_references" "references" {
  via     = "local"
  account = data.aws
  names   = local.old_names
  except  = local.in_route53 ? var.dns_name : ""
}

locals {
  records_to_do = length(data.references.places) == 0 ? "" : "\n- In Route 53, repoint or delete ${join(", ", data.references.places)}. A name that clients use must be in the servers' certificates."
  name_to_do    = var.dns_name == "" || var.route53 ? "" : "\n- Point ${var.dns_name} at ${step.nlb.dns_name}, and wait for its TTL."
}

checkpoint "repointed" {
  description = "Point the nodes and the clients at the NLB"
  confirm     = <<-END
    Have you done your part? ${local.old_attached ? "Both balancers serve" : "The NLB serves"}, but until this run is done the group replaces no server that dies.
    - ${local.your_part}${var.terraform ? "\n  ${local.hold_still}" : ""}${local.records_to_do}${local.name_to_do}
  END
}

data "rancher_cluster" "now" {
  via = "local"
  api = local.first
}

data "kube_mentions" "mentions" {
  via        = group.servers[0]
  when       = local.old_attached
  kubeconfig = "/etc/rancher/${local.first.distribution}/${local.first.distribution}.yaml"
  address    = local.old_name
  timeout    = var.check_timeout
}

checkpoint "cutover" {
  description = "Your part: update the launch templates and the remaining clients"
  when        = local.old_attached
  confirm     = <<-END
    Detach the ${local.from_nlb ? "old NLB" : "CLB"}? Whatever still uses ${local.old_name} will lose the cluster.
    In the cluster, these name it: ${coalesce(join(", ", data.mentions.places), "none")}
    Its metrics in CloudWatch show clients, but not agents, which use it only when they start.
    Nodes that this run has not repointed: ${coalesce(join(", ", setsubtract(data.now.names, local.listed)), "none")}
  END
}

# Cut over.

check "aws_user_data" "clb_unused" {
  description = "No launch template refers to the CLB"

  via      = "local"
  for_each = local.old_names
  account  = data.aws
  lacks    = each.key
  message  = "A server launched from there would find no cluster, and could found its own. Update it, and then: migrate resume"
  timeout  = var.check_timeout
}

check "aws_target_health" "still_healthy" {
  description = "Every server is still healthy in each target group"

  via          = "local"
  for_each     = local.target_groups
  account      = data.aws
  target_group = each.value
  instances    = values(local.instances)
  timeout      = var.balancer_timeout
}

check "command" "name_has_moved" {
  description = "Your DNS name resolves to the NLB"

  hosts   = group.servers
  when    = var.dns_name != ""
  env     = { NAME = var.dns_name, NLB = step.nlb.dns_name }
  run     = local.leads_to_nlb
  timeout = var.check_timeout
}

check "aws_unreferenced" "no_records" {
  description = "Nothing in Route 53 refers to the old load balancer"

  via     = "local"
  when    = local.old_attached
  account = data.aws
  names   = local.old_names
  timeout = var.check_timeout
}

step "aws_attachment" "detach" {
  via       = "local"
  account   = data.aws
  group     = data.asg.name
  clb       = var.clb
  attached  = false
  keep_when = local.one_way
  timeout   = var.balancer_timeout
}

check "aws_target_health" "clb_serves" {
  description = "The CLB serves again"

  via       = "local"
  when      = data.clb.exists
  direction = "rollback"
  account   = data.aws
  clb       = var.clb
  instances = values(local.instances)
  timeout   = var.balancer_timeout
}

step "aws_attachment" "detach_groups" {
  via          = "local"
  for_each     = local.old_groups
  account      = data.aws
  group        = data.asg.name
  target_group = each.key
  attached     = false
  timeout      = var.balancer_timeout
}

check "aws_target_health" "old_nlb_serves" {
  description = "The old NLB serves again"

  via          = "local"
  for_each     = local.old_groups
  direction    = "rollback"
  account      = data.aws
  target_group = each.key
  instances    = values(local.instances)
  timeout      = var.balancer_timeout
}

check "rancher_endpoint" "works" {
  description = "Every node reaches the cluster by each of its names"

  hosts    = local.provers
  for_each = local.names
  node     = local.me
  address  = each.value
  ports    = local.balancer_ports
  times    = local.times
  timeout  = var.check_timeout
}

checkpoint "detached" {
  description = "Detach the old load balancer"
}

# Deleting may come weeks later, in an apply of its own, so look again.

check "aws_target_health" "healthy_alone" {
  description = "Every server is healthy in each target group"

  via          = "local"
  for_each     = var.delete_clb ? local.target_groups : {}
  account      = data.aws
  target_group = each.value
  instances    = values(local.instances)
  timeout      = var.check_timeout
}

check "rancher_endpoint" "works_alone" {
  description = "Every node reaches the cluster by each of its names"

  hosts    = var.delete_clb ? local.provers : []
  for_each = local.names
  node     = local.me
  address  = each.value
  ports    = local.balancer_ports
  times    = local.times
  timeout  = var.check_timeout
}

check "aws_user_data" "clb_still_unused" {
  description = "No launch template refers to the CLB"

  via      = "local"
  for_each = var.delete_clb ? local.old_names : []
  account  = data.aws
  lacks    = each.key
  timeout  = var.check_timeout
}

check "aws_join_token" "token" {
  description = "The join token still exists after the module's upgrade"

  via     = "local"
  when    = var.terraform
  account = data.aws
  names   = compact([step.nlb.dns_name, var.dns_name])
  timeout = var.check_timeout
}

step "aws_delete_clb" "delete_clb" {
  via     = "local"
  when    = var.delete_clb
  account = data.aws
  name    = var.clb
}
