playbook {
  description = "Rebuild an etcd cluster that has lost its quorum, from the best surviving member or from a snapshot."
  outage      = <<-END
    etcd and its API servers are stopped until the new cluster serves. Its members are ${join(", ", local.members)}.
    ${data.recovery.source}
    ${data.recovery.loss}
  END
}

# No setting of etcd is edited and no data is deleted, so a rollback brings the old cluster back as it was.

# Phase 1: look, and refuse if the cluster can do without a recovery.

data "etcd_recovery" "recovery" {
  via              = "local"
  overrides        = { for h in group.etcd : h.name => try(h.vars.etcd, {}) }
  addresses        = { for h in group.etcd : h.name => h.address }
  snapshot         = var.snapshot
  skip_hash_check  = var.skip_hash_check
  survivor         = var.survivor
  even_with_quorum = var.even_with_quorum
  user             = var.etcd_user
  password         = var.etcd_password
  timeout          = var.data_timeout
}

data "etcd_api_server" "api" {
  hosts       = distinct([for h in concat(group.etcd, try(group.etcd_clients, []), try(group.control_plane, [])) : h.name])
  client_urls = { for name, member in data.recovery.hosts : name => member.client_urls }
}

check "tcp" "network" {
  description = "The network carries traffic between all members of the new cluster"

  hosts    = local.members
  for_each = { for name, member in data.recovery.hosts : name => member.peer_urls[0] }
  address  = hostport(urlhost(each.value), urlport(each.value))
  expect   = "reachable"
  timeout  = "10s"
}

step "etcd_tools" "tools" {
  hosts     = local.members
  unit      = local.me.unit
  program   = local.me.program
  folder    = var.tools
  must_bump = var.bump_revision > 0 && length(local.api_servers) > 0
}

# Phase 2: stop all that is left of the old cluster, API servers first, so that none keeps a cache of it.
# A rollback starts them again, and cannot wait for them to be well.

rolling "stop_api" {
  hosts = keys(local.api_servers)
  batch = max(1, length(local.api_servers))

  step "service" "stop_api" {
    for_each = local.api.units
    unit     = each.key
    state    = "stopped"
    wait     = false
    timeout  = var.member_timeout
  }
}

rolling "stop" {
  hosts = local.members
  batch = length(local.members)

  # A pod or a container stays stopped over a reboot, and a unit would not.
  # The condition ends with the file, even before systemd has reloaded.
  step "file" "hold" {
    when    = local.under_systemd
    path    = local.hold
    content = "# A recovery keeps this member from starting. See: migrate status\n[Unit]\nConditionPathExists=!${local.hold}\n"
  }
  step "service" "stop" {
    unit       = local.me.unit
    state      = "stopped"
    wait       = false
    restart_on = [step.hold]
    timeout    = var.member_timeout
  }
}

# Phase 3: give every member the same data, under a new cluster token that keeps the old members out.

step "etcd_salvage" "salvage" {
  hosts    = local.from_survivor ? [data.recovery.source_host] : []
  data_dir = local.me.data_dir
  unit     = local.me.unit
  tools    = step.tools[host.name].path
  rivals   = { for name in data.recovery.rivals : name => data.recovery.hosts[name].data_dir }
  timeout  = var.data_timeout
}

step "etcd_restore" "restore" {
  hosts           = local.members
  source_host     = data.recovery.source_host
  source_path     = local.from_survivor ? step.salvage[data.recovery.source_host].path : data.recovery.source_path
  size            = data.recovery.size
  sha256          = data.recovery.sha256
  skip_hash_check = local.from_survivor || var.skip_hash_check
  data_dir        = local.me.data_dir
  unit            = local.me.unit
  tools           = step.tools[host.name].path
  initial_cluster = data.recovery.initial_cluster
  bump_revision   = local.bumps ? var.bump_revision : 0
  timeout         = var.data_timeout
}

step "etcd_empty_data" "swap" {
  hosts       = local.members
  data_dir    = local.me.data_dir
  unit        = local.me.unit
  replacement = step.restore[host.name].path
}

# From here on clients may write, so no failure puts the old data back by itself.
checkpoint "restored" {
  description = "Stop the old cluster, move its data aside, and restore"
}

# Phase 4: start the members together, because none is ready before a quorum is.
# The gates are for a rollback, which would leave members that have joined since as a second cluster.

rolling "start" {
  hosts = local.members
  batch = length(local.members)

  gate "etcd_ungrown" "ungrown" {
    members = local.new_cluster
  }
  step "file" "release" {
    when   = local.under_systemd
    path   = local.hold
    absent = true
  }
  step "service" "start" {
    unit       = local.me.unit
    restart_on = [step.release]
    timeout    = var.member_timeout
  }
}

checkpoint "started" {
  description = "Start the new cluster"
}

check "etcd_consistent" "consistent" {
  description = "The members serve, as one cluster with the same data"

  via     = "local"
  members = local.new_cluster
  timeout = var.member_timeout
}

rolling "start_api" {
  hosts = keys(local.api_servers)
  batch = max(1, length(local.api_servers))

  gate "etcd_ungrown" "still_ungrown" {
    members = local.new_cluster
  }
  step "service" "start_api" {
    for_each = local.api.units
    unit     = each.key
    timeout  = var.member_timeout
  }
}

checkpoint "serving" {
  description = "Start the API servers"
}

check "etcd_peers" "peers" {
  description = "Every member can open a new connection to every other"

  via     = "local"
  members = local.new_cluster
  urls    = { for name, member in data.recovery.hosts : name => member.peer_urls }
  timeout = var.member_timeout
}

check "http" "api_ready" {
  description = "Every API server is ready"

  hosts       = keys(local.api_servers)
  url         = local.api.ready_url
  client_cert = local.api.client_cert
  client_key  = local.api.client_key
  insecure    = true
  timeout     = var.member_timeout
}

check "etcd_consistent" "still_consistent" {
  description = "The members still serve, as one cluster with the same data"

  via     = "local"
  members = local.new_cluster
  timeout = var.member_timeout
}
