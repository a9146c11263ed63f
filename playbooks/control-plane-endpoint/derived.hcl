# A local that refers to host has a value for each host.

locals {
  control_plane = [for h in group.control_plane : h.name]
  everyone      = distinct(concat(local.control_plane, [for h in group.nodes : h.name]))
  workers       = [for name in local.everyone : name if !contains(local.control_plane, name)]
  first         = local.control_plane[0]
  me            = data.host[host.name]

  # The playbook itself uses neither endpoint, so that it can go back when one of them is dead.
  direct = "https://${hostport(data.host[local.first].api_server.advertise_address, data.host[local.first].api_server.port)}"

  new_url  = "https://${lower(var.endpoint)}"
  new_host = urlhost(local.new_url)
  new_port = urlport(local.new_url)

  old_url  = lower(var.old_endpoint != "" ? "https://${var.old_endpoint}" : trimsuffix(data.cluster_info.values.server, "/"))
  old_host = urlhost(local.old_url)
  old_port = urlport(local.old_url)
  moving   = local.old_url != local.new_url

  # kubeadm points a control-plane node's own components at its own API server, so that an upgrade never has
  # them talk to an older one. If that is also the old endpoint, they stay.
  own_url    = try("https://${hostport(local.me.api_server.advertise_address, local.me.api_server.port)}", "")
  components = { for name in ["controller-manager", "scheduler"] : "/etc/kubernetes/${name}.conf" => "pod:/etc/kubernetes/manifests/kube-${name}.yaml" }
  readers    = merge(local.components, { (local.me.kubelet.kubeconfig) = "kubelet" })
  stale = [
    for path, url in local.me.kubeconfigs : path
    if local.moving && lower(url) == local.old_url && !(url == local.own_url && contains(keys(local.readers), path))
  ]
  in_use = { for path, unit in local.readers : path => unit if contains(local.stale, path) }

  # sealos's masters have the name lead to themselves. A hosts file cannot change a port.
  sealos = [
    for name in local.everyone : name
    if local.moving && data.host[name].sealos_address != "" && !contains(data.own[name].ips, data.host[name].sealos_address) && local.new_host != "apiserver.cluster.local" && local.new_port == local.old_port
  ]

  proxy_variables = ["HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"]
  proxy_is_stale  = local.moving && lower(data.proxy.values.server) == local.old_url

  # A node's own address is in many places that have nothing to do with the endpoint.
  old_is_a_node = contains([for name in local.control_plane : data.host[name].api_server.advertise_address], local.old_host)
  searched      = local.old_is_a_node || local.old_host == local.new_host ? trimprefix(local.old_url, "https://") : local.old_host
}

output "still_on_the_old_endpoint" {
  description = "Places that still refer to the old endpoint. Secrets, and machines outside the inventory, were not searched."
  value = (!local.moving
    ? "The endpoint was ${var.endpoint} already. To look for an earlier one, give --var old_endpoint=HOST:PORT."
    : coalesce(join("\n", data.left.places), "Nothing.")
  )
}

output "left_to_do" {
  description = "Remaining tasks that the playbook cannot do for you."
  value = join("\n", [for item in compact([
    "Point your own kubeconfigs, CI and join scripts at ${local.new_url}.",
    local.old_is_a_node ? "The kubelet, scheduler and controller manager on ${local.old_host} go on using their own API server, as kubeadm has them do." : "",
    "Change controlPlaneEndpoint in any kubeadm config file or Clusterfile that you keep, or its next use puts the old one back.",
    "Close the old endpoint only when you no longer need a way back. The certificates keep its name.",
  ]) : "- ${item}"])
}
