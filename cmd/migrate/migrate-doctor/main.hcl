# migrate doctor is a plan of this playbook, so it reaches hosts and hides secrets as any other does.

variable "inventory" {}

variable "roll_call" {
  type    = bool
  default = true
}

variable "etcd_user" {
  default = "root"
}

variable "etcd_password" {
  default = ""
}

locals {
  members       = try(group.etcd, [])
  control_plane = [for h in try(group.control_plane, []) : h.name]
  everyone = distinct([
    for h in concat(local.members, try(group.control_plane, []), try(group.nodes, []), try(group.servers, []), try(group.agents, [])) : h.name
    if !h.lost
  ])
}

check "assert" "groups" {
  via       = "local"
  condition = length(local.everyone) + length(local.members) > 0
  message   = "There is nothing to look at. Put hosts in the groups etcd, control_plane, nodes, servers or agents."
}

# This ends the plan at once if a host cannot be reached, so that the next can go without those that do not answer.
data "command" "answers" {
  hosts = var.roll_call ? local.everyone : []
  run   = "true"
}

data "etcd_diagnosis" "etcd" {
  via       = "local"
  when      = length(local.members) > 0
  overrides = { for h in local.members : h.name => try(h.vars.etcd, {}) }
  clients   = concat([for h in try(group.etcd_clients, []) : h.name], local.control_plane)
  ca_hosts  = local.control_plane
  user      = var.etcd_user
  password  = var.etcd_password
  inventory = var.inventory
  timeout   = "10m"
}

data "kube_diagnosis" "kubernetes" {
  via       = "local"
  in        = local.everyone
  inventory = var.inventory
  timeout   = "10m"
}

data "rancher_diagnosis" "rancher" {
  hosts     = local.everyone
  unit      = try(host.vars.rancher_unit, "")
  inventory = var.inventory
}

output "diagnosis" {
  value = {
    members  = try(data.etcd.diagnosis.members, [])
    probes   = try(data.etcd.diagnosis.probes, [])
    findings = distinct(flatten([try(data.etcd.diagnosis.findings, []), data.kubernetes.findings, [for node in data.rancher : node.findings]]))
    examined = flatten([try(data.etcd.diagnosis.examined, []), data.kubernetes.examined, [for node in data.rancher : node.examined]])
  }
}
