output "source" {
  description = "What the cluster was recovered from, and what may be lost."
  value       = "${data.recovery.source}\n${data.recovery.loss}"
}

output "left_to_do" {
  description = "Remaining tasks that the playbook cannot do for you."
  value = join("\n", [for item in compact([
    length(data.recovery.gone) == 0 ? "" : "See that etcd stays off on ${join(", ", data.recovery.gone)}, where it would be the old cluster. If one comes back, migrate doctor says how to stop it.",
    length(local.members) >= 3 ? "" : "The cluster has no member to spare. Add members with etcd-join-member.",
    length(local.cut_off) == 0 ? "" : "The API servers on ${join(", ", local.cut_off)} name no member of the new cluster. If they are its clients, point them at it.",
    local.bumps ? "" : "Restart every client that watches etcd or the API, such as kubelets and controllers.",
    nonsensitive(var.etcd_password == "") ? "" : "Restart every client that logs in with a password. A request with a token of the old cluster hangs.",
    "Take a snapshot of the new cluster.",
    "Delete member.before-* in the members' data directories when you no longer need a way back.",
  ]) : "- ${item}"])
}
