playbook {
  description = "In a rolling block: permanently stop etcd on a host that is no longer a member, and move its data aside."
}

locals {
  under_systemd = endswith(var.unit, ".service")
}

step "service" "stop" {
  unit     = var.unit
  state    = "stopped"
  rollback = "keep"
}

step "command" "not_at_boot" {
  when      = local.under_systemd
  done_when = "! systemctl is-enabled --quiet \"$UNIT\""
  run       = "systemctl disable --quiet \"$UNIT\""
  env       = { UNIT = var.unit }
  rollback  = "keep"
}

# With no data and its old settings, it would found a cluster of its own if someone started it.
step "file" "never_again" {
  when     = local.under_systemd
  path     = "/etc/systemd/system/${var.unit}.d/left-the-cluster.conf"
  content  = "# This member was removed. Delete this file only to join the host afresh.\n[Unit]\nConditionPathExists=/nonexistent\n"
  rollback = "keep"
}

step "command" "reload" {
  when      = local.under_systemd
  done_when = "systemctl show --property=DropInPaths \"$UNIT\" | grep -q left-the-cluster && ! systemctl show --property=NeedDaemonReload \"$UNIT\" | grep -q yes"
  run       = "systemctl daemon-reload"
  env       = { UNIT = var.unit }
  rollback  = "keep"
}

step "etcd_empty_data" "set_aside" {
  data_dir = var.data_dir
  unit     = var.unit
  rollback = "keep"
}
