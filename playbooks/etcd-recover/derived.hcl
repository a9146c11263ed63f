# A local that refers to host has a value for each host.

locals {
  members       = keys(data.recovery.hosts)
  new_cluster   = { for name, member in data.recovery.members : name => merge(member, { user = var.etcd_user, password = var.etcd_password }) }
  me            = data.recovery.hosts[host.name]
  bumps         = var.bump_revision > 0 && alltrue([for tools in step.tools : tools.bumps])
  from_survivor = var.snapshot == ""
  under_systemd = local.me.drop_ins != ""
  hold          = "${local.me.drop_ins}/held-for-recovery.conf"

  api_servers = { for name, api in data.api : name => api if length(api.servers) > 0 }
  api         = data.api[host.name]
  cut_off     = [for name, api in data.api : name if length(api.units) > 0 && length(api.servers) == 0]
}
