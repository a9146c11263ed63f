# RKE2 and K3s.

locals {
  servers        = [for name in local.rancher : name if data.rancher[name].is_server]
  other_servers  = setsubtract([for h in try(group.servers, []) : h.name], local.names)
  members        = { for name in local.servers : name => data.rancher[name].etcd if data.rancher[name].etcd != null }
  moving_servers = [for name in local.servers : name if contains(local.moving, name)]
  edited_servers = [
    for name in local.servers : name
    if contains(local.moving, name) || local.keeps_published || data.rancher[name].node_ip != ""
  ]
  stay_public    = [for name in local.moving_servers : name if !contains(keys(local.advertised), name) && data.rancher[name].advertise_address != local.private_ips[name]]
  moving_members = [for name in local.moving_servers : name if data.rancher[name].etcd_id != ""]

  # Their own cloud provider publishes the nodes' ExternalIPs for a Service, and the InternalIPs only if no node has one.
  own_provider = [for name in local.rancher : name if can(regex("^$|^(k3s|rke2)://", data.nodes.items[local.node_names[name]].provider))]
  published    = flatten([for s in try(data.services.items, {}) : try([for entry in jsondecode(s.published) : entry.ip], [])])
  keeps_published = local.hcloud_kind == "" && length(setintersection(local.moving, local.own_provider)) > 0 && anytrue([
    for name in local.own_provider : length(setintersection(local.published, concat([local.old_ips[name]], split(",", data.rancher[name].node_external_ip)))) > 0
  ])

  # The API would follow node-external-ip.
  keeps_address = local.keeps_published && try(data.rancher[host.name].node_external_ip == "", false)
  rancher_settings = merge(
    { node-ip = local.node_ip },
    local.keeps_address ? { node-external-ip = local.old_ips[host.name] } : {},
    local.keeps_address && contains(keys(local.advertised), host.name) ? { advertise-address = local.private_ip } : {},
  )
}

# RKE.

locals {
  launched          = anytrue([for h in local.found : h.managed_by == "rancher"])
  rke_control_plane = [for name in local.rke : name if local.found[name].rke.api_port != ""]

  # RKE names its state after the file, so the copy has a name that nobody would run it under.
  new_cluster_yml = "${var.cluster_yml}.new"
  rke_kubeconfig  = length(local.rke) == 0 ? "" : replace(var.cluster_yml, "/([^/]+)$/", "kube_config_$1")
}
