locals {
  change = join(" ", compact([
    length(local.joining) == 0 ? "" : "Add ${join(", ", [for h in local.joining : "${h.name} (${urlhost(data.join.hosts[h.name].peer_url)})"])}.",
    length(local.leaving) == 0 ? "" : "Take out ${join(", ", [for h in local.leaving : h.name])}.",
  ]))
  kubeadm_note = "kubeadm keeps no list of members, but `kubeadm upgrade` rewrites the manifests of control-plane nodes: it starts etcd again on one that has left, and points its API server at that. Retire such a node with `kubeadm reset`, which removes no member that is on another address than its API server. It never upgrades etcd on any other node."

  installer_notes = {
    ""        = "Whatever installed etcd (Ansible, Puppet) would undo this at its next run. ${local.change}"
    kubeadm   = local.kubeadm_note
    sealos    = "${local.kubeadm_note} `sealos cert` copies the first master's certificates over the others'."
    kubespray = "cluster.yml and scale.yml would undo this, until the group etcd in kubespray's inventory is right. ${local.change}"
    openshift = "config.yml (deploy_cluster.yml) would undo this, until the group etcd in openshift-ansible's inventory is right. ${local.change}"
    rke       = "`rke up` would undo this, until the nodes with the role etcd in cluster.yml are right. ${local.change} It takes a node that its state lacks for a new one, so try that on a copy first."
  }
}

output "endpoints" {
  description = "Client URLs to use from now on."
  value       = local.endpoints
}

output "left_to_do" {
  description = "Remaining tasks that the playbook cannot do for you."
  value = join("\n", [for item in compact([
    length(local.dead) == 0 ? "" : "See that etcd stays off on ${join(", ", local.dead)}. If one comes back, migrate resume --found HOST retires it. On Kubernetes, delete the Node of a host that is gone.",
    "Point every client at the endpoints above, if you have not.",
    "Change the installer's own records, as below. Then put the new members in the group etcd.",
    "The older members' initial-cluster is out of date. etcd ignores it unless a member is rebuilt.",
    var.bridge ? "The older members need their tables ${join(", ", formatlist("migrate_%s", keys(local.bridges)))} until this playbook is applied again without bridge. Then, for each: systemctl disable TABLE; nft delete table inet TABLE" : "",
    length(local.leaving) == 0 || !strcontains(local.model.unit, ":") ? "" : "Remove etcd's stopped container, or its .etcd.yaml.stopped, from the hosts that have left. Started again, it could found a cluster of its own.",
    length(local.leaving) == 0 ? "" : "Delete member.before-* in the data directories of the members that have left, when you are sure.",
  ]) : "- ${item}"])
}

output "installer" {
  description = "What to update in the installer's configuration, and what would undo the change."
  value       = local.installer_notes[local.external && data.join.installer == "kubeadm" ? "" : data.join.installer]
}
