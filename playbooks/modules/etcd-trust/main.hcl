playbook {
  description = "In a rolling block: edit the host's trusted CA files, and restart the services that read them only at startup."
}

locals {
  here = var.rotation.hosts[host.name]
  lost = [for h in group.all : h.name if h.lost]

  api_units = local.here.api_reads ? var.api_servers[host.name].units : []
  api_uses  = distinct([for server in try(var.api_servers[host.name].servers, {}) : server.host])
  # Whether the host's API server uses no member but the one that restarts with it.
  stacked = local.here.member_reads && length(local.api_uses) == 1 && contains(local.api_uses, host.name)
}

module "turn" {
  source       = "etcd-turn"
  when         = local.here.member_reads
  members      = var.members
  allow_outage = var.allow_outage
  timeout      = var.timeout
}

gate "http" "api_ready" {
  for_each    = { for name, server in var.api_servers : name => server if !contains(local.lost, name) }
  via         = each.key
  url         = each.value.ready_url
  client_cert = each.value.client_cert
  client_key  = each.value.client_key
  insecure    = true
  timeout     = var.timeout

  after_temporary = true
}

# Without its member it would leave requests hanging. A balancer goes around one that is stopped.
# The restart below starts it again, so that a gate that fails does not keep it away.
step "service" "api_away" {
  temporary = true
  for_each  = local.stacked ? reverse(local.api_units) : []
  unit      = each.key
  state     = "stopped"
  timeout   = var.timeout
}

step "ca_bundle" "bundle" {
  for_each = { for name, bundle in local.here.bundles : name => bundle if !var.adds || bundle.role != "other" }
  path     = each.value.path
  ca_host  = var.adds ? var.rotation.authorities[each.value.role].host : host.name
  add      = var.adds ? [var.rotation.authorities[each.value.role].cert] : []
  remove   = var.adds ? [] : each.value.role == "other" ? keys(var.rotation.others) : var.rotation.authorities[each.value.role].fingerprints
}

step "service" "restart" {
  for_each = concat(
    local.here.member_reads ? [var.members[host.name].unit] : [],
    local.api_units,
    try(host.vars.etcd_client.units, []),
  )
  unit       = each.key
  restart_on = [step.bundle]
  timeout    = var.timeout
}
