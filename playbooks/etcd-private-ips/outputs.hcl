locals {
  ssh_is_public = [for h in group.etcd : h.name if h.address != lookup(local.private_ip, h.name, h.address)]
}

output "endpoints" {
  description = "Client URLs to use from now on."
  value       = local.managed ? module.nodes.etcd_endpoints : local.endpoints
}

output "left_to_do" {
  description = "Remaining tasks that the playbook cannot do for you."
  value = local.managed ? module.nodes.left_to_do : join("\n", [for item in compact([
    length(local.live_ip) == length(group.etcd) ? "" : "The cluster still has a member on each lost host. Replace or remove it with etcd-join-member.",
    "Point every client at the endpoints above, if you have not.",
    "Change the installer's own records, as below.",
    "Make sure that the private addresses come up at boot, before etcd starts.",
    var.firewall ? "" : "Firewall the etcd ports on the public addresses. That is safe now. A rollback needs them open again.",
    "The certificates still hold the public names, which a rollback needs too. Remove them when you are sure.",
    length(local.ssh_is_public) == 0 ? "" : "Before you release the public addresses, see that SSH to ${join(", ", local.ssh_is_public)} works without them. After that there is no way back.",
    "Delete the snapshot and the backups in the run's directory on each host when you no longer need a way back.",
  ]) : "- ${item}"])
}

output "installer" {
  description = "What to update in the installer's configuration, and what would undo the move."
  value       = local.managed ? "" : chomp(join("", [for name in local.installers : local.installer_notes[name]]))
}
