playbook {
  description = "In a rolling block: edit the list of etcd URLs of the host's API server, and restart the API server."
  outage      = "API servers restart one at a time, so the API is away unless a balancer has another to send its clients to."
}

locals {
  lost = [for h in group.all : h.name if h.lost]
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

step "etcd_api_server" "servers" {
  source = var.api_servers[host.name].source
  add    = var.add
  remove = var.remove
}

step "service" "restart" {
  for_each   = var.api_servers[host.name].units
  unit       = each.key
  restart_on = [step.servers]
  timeout    = var.timeout
}
