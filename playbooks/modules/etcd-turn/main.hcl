playbook {
  description = "In a rolling block: make it safe for the caller's later steps to restart the host's etcd member."
}

gate "etcd_quorum" "quorum" {
  members      = var.members
  allow_outage = var.allow_outage
  allow_full   = var.allow_full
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
