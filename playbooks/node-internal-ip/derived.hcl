# A local that refers to host has a value for each host.

locals {
  names = [for h in group.nodes : h.name]
  me    = data.host[host.name]

  candidates = {
    for h in group.nodes : h.name => [
      for ip in data.own[h.name].ips : ip
      if can(h.vars.private_ip) ? try(parseip(h.vars.private_ip) == ip, false) : try(cidrcontains(var.private_cidr, ip), false)
    ]
  }
  private_ips = { for name, ips in local.candidates : name => ips[0] }
  private_ip  = local.private_ips[host.name]

  kubeadm       = [for name in local.names : name if contains(["kubeadm", "sealos"], data.host[name].installer)]
  rancher       = [for name in local.names : name if contains(["rke2", "k3s"], data.host[name].installer)]
  rke           = [for name in local.names : name if data.host[name].installer == "rke"]
  ours          = concat(local.kubeadm, local.rancher)
  control_plane = [for name in local.kubeadm : name if data.host[name].api_server != null]
  api_servers   = [for name, h in data.host : name if h.api_server != null]

  administrators = [for name, h in data.host : name if h.admin_kubeconfig != ""]
  api            = var.admin_kubeconfig != "" ? "local" : try(local.administrators[0], "local")
  kubeconfig     = var.admin_kubeconfig != "" ? var.admin_kubeconfig : try(data.host[local.api].admin_kubeconfig, "")
  uses_api       = length(local.ours) > 0 && local.kubeconfig != ""

  node_names = merge({ for name in local.kubeadm : name => data.host[name].kubelet.name }, { for name in local.rancher : name => data.rancher[name].name })
  node_name  = local.node_names[host.name]
  unlisted   = setsubtract(keys(data.nodes.items), values(local.node_names))
  was_ready  = try(data.nodes.items[local.node_name].ready == "True", false)
  unit       = contains(local.kubeadm, host.name) ? "kubelet" : try(data.rancher[host.name].unit, "")

  # A node with two families of address keeps that of the other.
  old_node_ips = compact(split(",", try(local.me.kubelet.node_ip, data.rancher[host.name].node_ip, "")))
  flag_stays   = [for ip in local.old_node_ips : ip if strcontains(ip, ":") == strcontains(local.private_ip, ":")] == [local.private_ip]

  # Without the flag, it is the Node that tells whether there are two.
  internal_ips = try([for a in jsondecode(data.nodes.items[local.node_name].addresses) : a.address if a.type == "InternalIP"], [])
  families     = distinct([for ip in local.internal_ips : strcontains(ip, ":")])
  one_of_each  = [for family in local.families : [for ip in local.internal_ips : ip if strcontains(ip, ":") == family][0]]
  ips_now      = length(local.old_node_ips) == 0 && length(local.families) == 2 ? local.one_of_each : local.old_node_ips

  replaced = [for ip in local.ips_now : strcontains(ip, ":") == strcontains(local.private_ip, ":") ? local.private_ip : ip]
  node_ip  = join(",", distinct(concat(local.replaced, [local.private_ip])))

  # The components of a control-plane node talk to their own API server, at the address that it advertises.
  server    = local.me.api_server
  old_url   = try("https://${hostport(local.server.advertise_address, local.server.port)}", "")
  on_old    = [for path, url in local.me.kubeconfigs : path if url == local.old_url && try(local.server.advertise_address, "") != local.private_ip]
  ca_file   = try(data.host[local.api_servers[0]].api_server.ca_file, "/etc/kubernetes/pki/ca.crt")
  ca_key    = "${trimsuffix(local.ca_file, ".crt")}.key"
  moves_api = anytrue([for name in local.control_plane : data.host[name].api_server.advertise_address != local.private_ips[name]])
  api_sans  = distinct(flatten([for name in local.control_plane : [data.host[name].api_server.advertise_address, local.private_ips[name]]]))

  hcloud      = "hcloud-cloud-controller-manager"
  hcloud_kind = try([for kind, found in data.hcloud : kind if found.exists == true][0], "")
  hcloud_env  = "spec.template.spec.containers[0].env"
  # Without the second setting, the first would also have it take over the pods' routes.
  hcloud_settings = {
    "${local.hcloud_env}[\"name=HCLOUD_NETWORK\"].value"                    = var.hcloud_network
    "${local.hcloud_env}[\"name=HCLOUD_NETWORK\"].valueFrom"                = null
    "${local.hcloud_env}[\"name=HCLOUD_NETWORK_ROUTES_ENABLED\"].value"     = "false"
    "${local.hcloud_env}[\"name=HCLOUD_NETWORK_ROUTES_ENABLED\"].valueFrom" = null
  }
  # A setting that comes through envFrom shows only in its effect.
  has_network = try(data.hcloud[local.hcloud_kind].values.network != "" || (
    data.hcloud[local.hcloud_kind].values.env_from != "" && anytrue([for n in data.nodes.items : n.internal != ""])
  ), false)
  sets_network = local.hcloud_kind != "" && !local.has_network

  # Such a kubelet can ask for an address only once its Node has that.
  requesting = [for name in local.kubeadm : name if data.host[name].kubelet.requested_cert != ""]
  gap        = length(local.requesting) == 0 ? "" : "A kubelet that requests its own certificate has no logs or exec between the setting of HCLOUD_NETWORK and its turn."
}
