playbook {
  description = "Guide the operator through giving internal addresses to the nodes of an RKE cluster that Rancher launched."
  outage      = "One node at a time is drained, deleted and registered again, so its pods move and etcd has a member less meanwhile."
}

# Rancher takes a node's addresses only from its first registration, and its next reconcile would undo any edit here.

locals {
  nodes         = { for name in keys(var.private_ips) : name => var.hosts_found[name].rke }
  members       = [for name, node in local.nodes : name if node.etcd_peer_url != ""]
  control_plane = [for name, node in local.nodes : name if node.api_port != ""]
  overrides     = { for name in local.members : name => { unit = "docker:etcd" } }

  me      = local.nodes[host.name]
  address = try(coalesce(data.nodes.items[local.me.name].address), host.address)
  roles   = compact([contains(local.members, host.name) ? "--etcd" : "", contains(local.control_plane, host.name) ? "--controlplane" : ""])
}

check "assert" "spare" {
  description = "Other nodes cover each role while a node is away"

  via       = "local"
  condition = length(local.members) >= 2 && length(local.control_plane) >= 2
  message   = <<-END
    The inventory has ${length(local.members)} nodes with the role etcd and ${length(local.control_plane)} with the role control plane, and needs two of each.
    List them all in the groups etcd and control_plane. If there are no more, first register another in Rancher, with its --internal-address.
  END
}

data "etcd_member" "member" {
  hosts    = local.members[0]
  override = local.overrides[host.name]
}

data "kube_object" "nodes" {
  via        = local.control_plane[0]
  kubeconfig = local.nodes[local.control_plane[0]].kubeconfig
  kind       = "Node"
  fields = {
    ready   = "status.conditions[\"type=Ready\"].status"
    address = "metadata.annotations[\"rke.cattle.io/external-ip\"]"
  }
}

check "tcp" "private_network" {
  description = "The private network carries traffic between all nodes"

  hosts    = keys(local.nodes)
  for_each = { for name in concat(local.members, local.control_plane) : name => var.private_ips[name]... }
  address  = hostport(each.value[0], 10250)
  expect   = "reachable"
  timeout  = var.preflight_timeout
}

# Rancher's cleaning of a node leaves the run's folder alone.
step "etcd_snapshot" "snapshot" {
  hosts   = local.members[0]
  member  = data.member[host.name]
  timeout = "1h"
}

checkpoint "custom" {
  description = "Take a snapshot"
  confirm     = <<-END
    Did you register these nodes yourself, as a custom cluster? If Rancher made the machines through a node driver, deleting a node destroys it.
    Then stop here, turn on private networking in the node template, and replace the nodes in Rancher one at a time.
  END
}

rolling "register" {
  hosts = distinct(concat(local.members, local.control_plane, keys(local.nodes)))

  gate "etcd_serving" "etcd" {
    via       = "local"
    overrides = local.overrides
    running   = local.members
    whole     = true
    timeout   = var.node_timeout
  }
  gate "kube_node" "nodes" {
    for_each   = local.nodes
    via        = each.key
    kubeconfig = each.value.kubeconfig
    name       = each.value.name
    ready      = try(data.nodes.items[each.value.name].ready == "True", false)
    timeout    = var.node_timeout
  }
  step "manual" "register" {
    when        = local.address != var.private_ips[host.name]
    instruction = <<-END
      In Rancher, register ${local.me.name} again:
      1. Drain it, delete it, and wait until the cluster is Active.
      2. See that Rancher has cleaned the host: no containers, /etc/kubernetes or /var/lib/etcd. Leave /var/lib/migrate. Reboot it.
      3. Run the cluster's registration command there, with ${join(" ", local.roles)}${length(local.roles) == 0 ? "--worker" : " (and --worker, if it had that)"} --node-name ${local.me.name} --address ${local.address} --internal-address ${var.private_ips[host.name]}
    END
    env         = { FLAG = "--node-ip=${var.private_ips[host.name]}" }
    done_when   = "docker container inspect --format '{{if .State.Running}}{{json .Config}}{{end}}' kubelet | grep -qF \"\\\"$FLAG\\\"\""
    disrupts    = true
    timeout     = "2h"
  }
}

check "etcd_serving" "whole" {
  description = "Every member is a voter of the one cluster"

  via       = "local"
  overrides = local.overrides
  running   = local.members
  whole     = true
  timeout   = var.node_timeout
}

check "kube_node" "moved" {
  description = "Every Node has its private address"

  hosts      = keys(local.nodes)
  kubeconfig = local.me.kubeconfig
  name       = local.me.name
  unit       = "docker:kubelet"
  address    = var.private_ips[host.name]
  ready      = try(data.nodes.items[local.me.name].ready == "True", false)
  timeout    = var.node_timeout
}

checkpoint "registered" {
  description = "Register each node again, with its internal address"
}
