playbook {
  description = "Check that the group etcd is a complete, healthy cluster whose members can restart, and watch it from then on."
}

data "etcd_manager" "manager" {
  hosts    = group.etcd
  override = try(host.vars.etcd, {})
}

check "assert" "whole" {
  description = "No member is lost when the run starts"

  via       = "local"
  condition = length(var.members) == length(group.etcd)
  message   = "Replace or remove the dead member with etcd-join-member, and take its host out of the group etcd."
}

check "assert" "restartable" {
  description = "Each member would come back from a restart with its changes kept"

  hosts     = group.etcd
  condition = data.manager[host.name].name == "" && var.members[host.name].fragile == ""
  message = (data.manager[host.name].name == ""
    ? "${var.members[host.name].unit} cannot be restarted: ${var.members[host.name].fragile}."
    : "Rancher has launched this cluster, and would take the change back. Make it in Rancher."
  )
}

check "etcd_quorum" "healthy" {
  description = "Every member is a healthy voter"

  via          = "local"
  members      = var.members
  allow_outage = var.allow_outage
  allow_full   = var.allow_full
  timeout      = var.timeout
}

check "etcd_peers" "peers" {
  description = "Every member can open a new connection to every other"

  via     = "local"
  members = var.members
  timeout = var.timeout
}

watch "etcd_read" "reads" {
  description = "The cluster answers linearizable reads"

  via     = "local"
  members = var.members
  timeout = "5s"
  max_gap = var.allow_outage ? "2m" : var.max_gap
}

checkpoint "outage" {
  description = "Check that the cluster can be restarted"
  when        = length(group.etcd) < 3
  confirm     = "The cluster has no member to spare, so every restart is an outage of 1 to 10 seconds. Accept that?"
}
