playbook {
  description = "In a rolling block: edit the URL settings of the host's etcd member, and restart it safely."
  outage = (var.allow_outage
    ? "Every restart stops all reads and writes for 1 to 10 seconds, because the cluster has no member to spare."
    : "A member hands over leadership before it restarts, and the others keep the quorum. Its own clients reconnect."
  )
}

gate "etcd_quorum" "quorum" {
  members      = var.members
  allow_outage = var.allow_outage
  timeout      = var.timeout
}

# Open connections outlive a fault that a restart would bring to light.
gate "etcd_peers" "peers" {
  members = var.members
  timeout = var.timeout
}

step "etcd_leader_transfer" "leader" {
  temporary = true
  members   = var.members
}

step "etcd_settings" "settings" {
  member = var.members[host.name]
  set    = var.set
  add    = var.add
  remove = var.remove
}

step "service" "restart" {
  unit       = var.members[host.name].unit
  restart_on = [step.settings]
  timeout    = var.timeout
}
