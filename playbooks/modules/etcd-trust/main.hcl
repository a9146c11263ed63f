playbook {
  description = "In a rolling block: edit the host's trusted CA files, and restart the services that read them only at startup."
}

locals {
  here = var.rotation.hosts[host.name]
  lost = [for h in group.all : h.name if h.lost]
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
    local.here.api_reads ? var.api_servers[host.name].units : [],
    try(host.vars.etcd_client.units, []),
  )
  unit       = each.key
  restart_on = [step.bundle]
  timeout    = var.timeout
}
