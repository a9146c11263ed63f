playbook {
  description = "Change settings of a live etcd cluster, one member at a time. With no settings to change, restart each member."
  facts       = module.facts.text
  outage      = local.allow_outage ? "Every restart stops all reads and writes for 1 to 10 seconds, because the cluster has no member to spare." : "None. A member hands over leadership before it restarts, and the others keep the quorum. Its own clients reconnect. One that knows no other member, such as an API server under kubeadm, waits for it."
}

data "etcd_member" "member" {
  hosts    = group.etcd
  override = local.override
  user     = var.etcd_user
  password = var.etcd_password
}

locals {
  override     = try(host.vars.etcd, {})
  me           = local.members[host.name]
  members      = { for name, member in data.member : name => merge(member, { user = var.etcd_user, password = var.etcd_password }) }
  allow_outage = length(group.etcd) < 3 || var.allow_outage
}

locals {
  only_restarts = length(var.set) + length(var.remove) == 0
  changes_quota = contains(concat(keys(var.set), var.remove), "quota-backend-bytes")
  edits         = data.changes[host.name].edits
}

data "etcd_changes" "changes" {
  hosts    = group.etcd
  member   = local.me
  override = local.override
  set      = var.set
  remove   = var.remove
}

check "etcd_accepts" "accepted" {
  description = "Each member's etcd accepts the new settings"

  hosts    = group.etcd
  when     = !local.only_restarts
  member   = local.me
  override = local.override
  edits    = local.edits
}

module "facts" {
  source  = "etcd-facts"
  members = data.member
}

module "ready" {
  source       = "etcd-ready"
  members      = local.members
  allow_outage = local.allow_outage
  allow_full   = local.changes_quota
  max_gap      = var.max_gap
  timeout      = var.preflight_timeout
}

rolling "members" {
  hosts = group.etcd
  soak  = var.soak

  module "turn" {
    source       = "etcd-turn"
    members      = local.members
    allow_outage = local.allow_outage
    allow_full   = local.changes_quota
    timeout      = var.member_timeout
  }
  step "etcd_configure" "settings" {
    member = local.me
    edits  = local.edits
  }
  step "service" "restart" {
    unit       = local.me.unit
    restart_on = [step.settings]
    timeout    = var.member_timeout
  }
  step "service" "plain_restart" {
    when    = local.only_restarts
    unit    = local.me.unit
    restart = true
    timeout = var.member_timeout
  }
  check "etcd_runs_with" "in_effect" {
    description = "The member's process has the settings"

    member   = local.me
    override = local.override
    edits    = local.edits
    timeout  = var.member_timeout
  }
}

checkpoint "restarted" {
  description = "Restart each member"
}

output "left_to_do" {
  description = "Remaining tasks that the playbook cannot do for you."
  value = coalesce(join("\n", [for item in compact([
    local.only_restarts ? "" : "Give the settings to whatever installed etcd, such as kubeadm-config or your Ansible vars, or its next run may put the old ones back.",
    local.changes_quota ? "If the cluster has the alarm NOSPACE, end that with: etcdctl alarm disarm" : "",
  ]) : "- ${item}"]), "Nothing.")
}
