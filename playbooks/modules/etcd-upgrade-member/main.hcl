playbook {
  description = "In a rolling block: restart the host's etcd member with a new binary or image."
}

locals {
  me = var.members[host.name]
}

module "turn" {
  source       = "etcd-turn"
  members      = var.members
  allow_outage = var.allow_outage
  timeout      = var.timeout
}

step "etcd_downgrade" "downgrade" {
  when      = var.upgrade.raises
  temporary = true
  members   = var.members
  version   = local.me.version
  timeout   = var.timeout
}

step "file" "program" {
  when   = var.upgrade.image_edit == null
  path   = var.upgrade.program
  source = var.binary
}

step "etcd_configure" "settings" {
  member = local.me
  edits  = var.upgrade.edits
  image  = var.upgrade.image_edit
}

step "service" "restart" {
  unit       = local.me.unit
  restart_on = [step.program, step.settings]
  timeout    = var.timeout
}

check "etcd_runs_with" "upgraded" {
  description = "The member runs the new etcd"

  member   = local.me
  override = try(host.vars.etcd, {})
  edits    = var.upgrade.edits
  version  = var.upgrade.to
  timeout  = var.timeout
}
