playbook {
  description = "Upgrade a live etcd cluster by one release, one member at a time."
  facts       = "${module.facts.text}The new etcd is ${local.to}."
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

data "etcd_upgrade" "upgrade" {
  hosts    = group.etcd
  member   = local.me
  override = local.override
  binary   = var.binary
  image    = var.image
  version  = var.to_version
}

locals {
  upgrade = data.upgrade[host.name]
  to      = values(data.upgrade)[0].to
  live    = [for h in group.etcd : h.name if !h.lost]

  # The cluster's version rises by itself once the last of these has the new release.
  behind       = [for h in group.etcd : h.name if try(data.upgrade[h.name].raises, false)]
  last         = slice(reverse(local.behind), 0, min(1, length(local.behind)))
  no_downgrade = length(local.last) > 0 && startswith(local.to, "3.5.")
}

check "assert" "one_version" {
  description = "Every member gets the same version"

  via       = "local"
  condition = length(distinct([for upgrade in data.upgrade : upgrade.to])) == 1
  message   = "The binary and the image are of different versions. Give two of the same."
}

module "facts" {
  source  = "etcd-facts"
  members = data.member
}

module "ready" {
  source       = "etcd-ready"
  members      = local.members
  allow_outage = local.allow_outage
  max_gap      = var.max_gap
  timeout      = var.preflight_timeout
}

# Phase 1: try the new etcd on each member's settings, and take a snapshot. Nothing stops.

step "etcd_stage" "stage" {
  hosts    = group.etcd
  member   = local.me
  override = local.override
  binary   = var.binary
  image    = local.upgrade.image_edit == null ? "" : var.image
  program  = local.upgrade.program
  timeout  = "30m"
}

check "etcd_accepts" "accepted" {
  description = "The new etcd runs on each host, and accepts its member's settings"

  hosts    = group.etcd
  when     = step.stage[host.name].path != null
  member   = local.me
  override = local.override
  edits    = local.upgrade.edits
  program  = step.stage[host.name].path
  version  = local.to
}

step "etcd_snapshot" "snapshot" {
  hosts   = local.live[0]
  member  = local.me
  timeout = "1h"
}

checkpoint "prepared" {
  description = "Test the new etcd, and take a snapshot"
}

# Phase 2: all members but the last. While that is old, putting the old program back is all that a rollback takes.

rolling "first" {
  hosts = [for h in group.etcd : h.name if !contains(local.last, h.name)]
  soak  = var.soak

  module "first" {
    source       = "etcd-upgrade-member"
    members      = local.members
    upgrade      = local.upgrade
    binary       = var.binary
    allow_outage = local.allow_outage
    timeout      = var.member_timeout
  }
}

checkpoint "mixed" {
  description = "Upgrade all members but the last"
  when        = length(local.last) > 0
  confirm = (local.no_downgrade
    ? "Upgrade ${join("", local.last)}, the last member? Once it runs ${local.to} there is no way back to 3.4 but the snapshot, which loses every later write."
    : "Upgrade ${join("", local.last)}, the last member? The cluster's version then rises, and a rollback needs etcd's downgrade, which takes every member."
  )
}

# Phase 3: the last member.

rolling "last" {
  hosts = local.last

  module "last" {
    source       = "etcd-upgrade-member"
    members      = local.members
    upgrade      = local.upgrade
    binary       = var.binary
    allow_outage = local.allow_outage
    timeout      = var.member_timeout
  }
}

step "etcd_cluster_version" "raise" {
  hosts   = local.live[0]
  when    = length(local.behind) > 0 && length(local.live) == length(group.etcd)
  members = local.members
  version = local.to
  timeout = var.member_timeout
}

checkpoint "upgraded" {
  description = "Finish the upgrade"
}

step "command" "divert" {
  description = "Keep the next package update from restoring an older etcd"

  hosts     = [for name, upgrade in data.upgrade : name if upgrade.diverts]
  env       = { FILE = local.upgrade.program }
  done_when = "dpkg-divert --list \"$FILE\" | grep -q ."
  run       = "dpkg-divert --local --no-rename --add \"$FILE\""
  undo      = "dpkg-divert --local --no-rename --remove \"$FILE\""
}

checkpoint "final" {
  description  = "Stay on 3.5, which has no downgrade"
  when         = local.no_downgrade
  irreversible = true
}

output "left_to_do" {
  description = "Remaining tasks that the playbook cannot do for you."
  value = join("\n", [for item in compact([
    "Give the version to whatever installed etcd, or its next run may put an older one back, which cannot read the data.",
    var.binary == "" ? "" : "Install etcdutl and etcdctl ${local.to} beside etcd. etcd-recover needs those of its release.",
    length(local.live) == length(group.etcd) ? "" : "Replace or remove each lost member with etcd-join-member. The cluster's version does not rise before.",
  ]) : "- ${item}"])
}
