output "ca" {
  description = "What happened to each CA and its key."
  value = coalesce(join("\n", flatten([
    for role, ca in local.cas : [
      "${ca.subject} replaces ${ca.old}.",
      [for key in ca.keys : "On ${key.host}, the old key is now ${key.kept}${local.old_keys["${key.path} on ${key.host}"].replaced ? ", and the new one ${key.path}" : ""}." if !contains(local.lost, key.host)],
    ]
  ])), local.makes ? "The CA was rotated within the last day. To replace it again, add: --var again=true" : "The members have that CA already.")
}

output "left_to_do" {
  description = "Remaining tasks that the playbook cannot do for you."
  value = join("\n", [for item in compact([
    "Take the old CA out of what the clients outside trust, once you are sure that you will not roll back.",
    "Give the new CA to whatever installed etcd, if that keeps a copy, or its next run may put the old one back.",
    local.makes ? "" : "No host has the key of the new CA. Give it to later playbooks as ca_key_file, or use sign_command. kubeadm cannot renew etcd's certificates without it.",
    var.other_cas != "keep" || length(data.rotation.others) == 0 ? "" : "The members still trust ${join(" and ", values(data.rotation.others))}.",
    length(local.kept_keys) == 0 ? "" : "These keys stay, because each serves two certificates or shares a file with one. If they may have leaked, split them and rotate again: ${join(", ", distinct(local.kept_keys))}",
    length(local.lost) == 0 ? "" : "Replace each lost member with etcd-join-member. The others no longer accept its certificates.",
  ]) : "- ${item}"])
}
