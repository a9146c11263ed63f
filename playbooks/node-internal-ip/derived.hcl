# A local that refers to host has a value for each host.

locals {
  found = merge(data.host, data.etcd_host)
  nodes = concat(group.nodes, [
    for h in group.all : h if try(local.found[h.name].installer, "") == "rke" && !contains(group.nodes[*].name, h.name)
  ])
  names = [for h in local.nodes : h.name]
  me    = local.found[host.name]

  candidates = {
    for h in local.nodes : h.name => [
      for ip in data.own[h.name].ips : ip
      if can(h.vars.private_ip) ? try(parseip(h.vars.private_ip) == ip, false) : try(cidrcontains(var.private_cidr, ip), false)
    ]
  }
  private_ips = { for name, ips in local.candidates : name => ips[0] }
  private_ip  = local.private_ips[host.name]

  kubeadm       = [for name in local.names : name if contains(["kubeadm", "sealos"], local.found[name].installer)]
  rancher       = [for name in local.names : name if contains(["rke2", "k3s"], local.found[name].installer)]
  rke           = [for name in local.names : name if local.found[name].installer == "rke"]
  ours          = concat(local.kubeadm, local.rancher, local.rke)
  reached       = concat(local.kubeadm, local.rke) # by the API servers, at their InternalIP
  control_plane = [for name in local.kubeadm : name if local.found[name].api_server != null]
  api_servers   = concat([for name, h in local.found : name if h.api_server != null], local.rke_control_plane)

  administrators = [for name, h in local.found : name if h.admin_kubeconfig != ""]
  api            = var.admin_kubeconfig != "" ? "local" : try(local.administrators[0], "local")
  kubeconfig     = var.admin_kubeconfig != "" ? var.admin_kubeconfig : try(local.found[local.api].admin_kubeconfig, local.rke_kubeconfig)
  uses_api       = length(local.ours) > 0 && local.kubeconfig != ""

  node_names = { for name in local.ours : name => try(local.found[name].kubelet.name, local.found[name].rke.name, data.rancher[name].name) }
  node_name  = local.node_names[host.name]
  unlisted   = setsubtract(keys(data.nodes.items), values(local.node_names))
  was_ready  = try(data.nodes.items[local.node_name].ready == "True", false)
  unit       = contains(local.kubeadm, host.name) ? "kubelet" : try(data.rancher[host.name].unit, "docker:kubelet")

  # A node with two families of address keeps that of the other.
  old_node_ips = compact(split(",", try(local.me.kubelet.node_ip, local.me.rke.node_ip, data.rancher[host.name].node_ip, "")))

  # Without the flag, it is the Node that tells whether there are two.
  internal_ips = try([for a in jsondecode(data.nodes.items[local.node_name].addresses) : a.address if a.type == "InternalIP"], [])
  families     = distinct([for ip in local.internal_ips : strcontains(ip, ":")])
  one_of_each  = [for family in local.families : [for ip in local.internal_ips : ip if strcontains(ip, ":") == family][0]]
  ips_now      = length(local.old_node_ips) == 0 && length(local.families) == 2 ? local.one_of_each : local.old_node_ips

  replaced = [for ip in local.ips_now : strcontains(ip, ":") == strcontains(local.private_ip, ":") ? local.private_ip : ip]
  node_ip  = join(",", distinct(concat(local.replaced, [local.private_ip])))

  # Each node's address of the family that moves. A server's member of etcd knows best.
  old_ips = {
    for name in local.ours : name => try(
      urlhost(data.rancher[name].etcd_peer_urls[0]),
      [
        for a in jsondecode(data.nodes.items[local.node_names[name]].addresses) : a.address
        if a.type == "InternalIP" && strcontains(a.address, ":") == strcontains(local.private_ips[name], ":")
      ][0],
      local.private_ips[name],
    )
  }
  moving      = [for name, ip in local.old_ips : name if ip != local.private_ips[name]]
  moves_nodes = local.uses_api && (length(local.moving) > 0 || local.sets_network)

  given_certs = {
    for name in local.reached : name => try(local.found[name].kubelet.given_cert, local.found[name].rke.given_cert)
    if try(local.found[name].kubelet.given_cert, local.found[name].rke.given_cert) != ""
  }

  # The components of a control-plane node talk to their own API server, at the address that it advertises.
  server    = local.me.api_server
  old_url   = try("https://${hostport(local.server.advertise_address, local.server.port)}", "")
  on_old    = [for path, url in local.me.kubeconfigs : path if url == local.old_url && try(local.server.advertise_address, "") != local.private_ip]
  ca_file   = length(local.rke) > 0 ? "/etc/kubernetes/ssl/kube-ca.pem" : try(local.found[local.api_servers[0]].api_server.ca_file, "/etc/kubernetes/pki/ca.crt")
  ca_key    = length(local.rke) > 0 ? "/etc/kubernetes/ssl/kube-ca-key.pem" : "${trimsuffix(local.ca_file, ".crt")}.key"
  moves_api = anytrue([for name in local.control_plane : local.found[name].api_server.advertise_address != local.private_ips[name]])
  api_sans  = distinct(flatten([for name in local.control_plane : [local.found[name].api_server.advertise_address, local.private_ips[name]]]))

  advertised = merge(
    { for name in local.control_plane : name => local.found[name].api_server.advertise_address },
    { for name in local.rke_control_plane : name => coalesce(local.found[name].rke.api_address, local.old_ips[name]) },
    { for name in local.servers : name => local.old_ips[name] if data.rancher[name].advertise_address == "" && data.rancher[name].node_external_ip == "" },
  )
  moving_api = [for name, ip in local.advertised : name if ip != local.private_ips[name]]
  private_apis = [
    for name in keys(local.advertised) :
    hostport(local.private_ips[name], try(local.found[name].api_server.port, local.found[name].rke.api_port, data.rancher[name].ports[0]))
    if contains(["127.0.0.1", "::1"], try(data.rancher[name].bind_address, "::1"))
  ]

  hcloud      = "hcloud-cloud-controller-manager"
  hcloud_kind = try([for kind, found in data.hcloud : kind if found.exists == true][0], "")
  hcloud_env  = "spec.template.spec.containers[0].env"
  # With the first setting alone, it would also take over the pods' routes, and publish its balancers' private addresses.
  hcloud_settings = {
    "${local.hcloud_env}[\"name=HCLOUD_NETWORK\"].value"                    = var.hcloud_network
    "${local.hcloud_env}[\"name=HCLOUD_NETWORK\"].valueFrom"                = null
    "${local.hcloud_env}[\"name=HCLOUD_NETWORK_ROUTES_ENABLED\"].value"     = "false"
    "${local.hcloud_env}[\"name=HCLOUD_NETWORK_ROUTES_ENABLED\"].valueFrom" = null

    "${local.hcloud_env}[\"name=HCLOUD_LOAD_BALANCERS_DISABLE_PRIVATE_INGRESS\"].value"     = "true"
    "${local.hcloud_env}[\"name=HCLOUD_LOAD_BALANCERS_DISABLE_PRIVATE_INGRESS\"].valueFrom" = null
  }
  # A dedicated server has the InternalIP that its kubelet gives it.
  in_the_cloud = [for name in local.ours : name if !can(regex("^(hrobot://|hcloud://bm-)", data.nodes.items[local.node_names[name]].provider))]
  # A setting that comes through envFrom shows only in its effect.
  has_network = try(data.hcloud[local.hcloud_kind].values.network != "" || (
    data.hcloud[local.hcloud_kind].values.env_from != "" && anytrue([for n in data.nodes.items : n.internal != ""])
  ), false)
  sets_network = local.hcloud_kind != "" && !local.has_network

  # Such a kubelet can ask for an address only once its Node has that.
  requesting = [for name in local.kubeadm : name if local.found[name].kubelet.requested_cert != ""]
  gap        = length(local.requesting) == 0 ? "" : "A kubelet that requests its own certificate has no logs or exec between the setting of HCLOUD_NETWORK and its turn."
}
