playbook {
  description = "Summarise an etcd cluster for a reviewer, for use as a playbook's facts."
}

variable "members" {
  description = "All members, by host: a whole etcd_member block."
}

locals {
  count    = length(var.members)
  versions = { for name, member in var.members : member.version => name... }
  version = (length(local.versions) == 1
    ? keys(local.versions)[0]
    : join(" and ", [for version, names in local.versions : "${version} (${join(", ", names)})"])
  )
  leader = coalesce(join(", ", [for name, member in var.members : name if member.leads == true]), "not known")
  size   = ceil(max(0, [for member in var.members : coalesce(member.database_size, 0)]...) / 1048576)
  spare  = floor((local.count - 1) / 2)
  text   = <<-END
    etcd ${local.version}, with ${local.count} member${local.count == 1 ? "" : "s"} and a database of ${local.size} MiB. The leader is ${local.leader}.
    ${local.spare == 0 ? "No member" : local.spare} may fail without stopping the cluster${local.spare == 0 ? "" : ", and ${local.spare == 1 ? "none" : local.spare - 1} while a member restarts"}.
  END
}

output "text" {
  description = "The version, the members, the leader, the size of the database, and how many members may fail. Empty if there are no members."
  value       = local.count == 0 ? "" : local.text
}
