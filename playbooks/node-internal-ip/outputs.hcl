locals {
  public_urls = flatten([
    for name in local.control_plane : [
      for ip in data.own[name].ips : "https://${hostport(ip, data.host[name].api_server.port)}"
      if ip != local.private_ips[name] && contains(data.certificate[name].sans, ip)
    ]
  ])
  public_etcd = [
    for name in local.control_plane : name
    if data.host[name].api_server.etcd_peer_url != "" && try(urlhost(data.host[name].api_server.etcd_peer_url), "") != local.private_ips[name]
  ]
}

output "way_in" {
  description = "Where your own kubeconfig can reach the API."
  value = join(" ", compact([
    "The cluster's endpoint has not changed${try(": ${data.host[local.api].kubeconfigs["/etc/kubernetes/admin.conf"]}", "")}.",
    length(local.public_urls) == 0 ? "" : "The API servers still listen on every address, and their certificates keep these: ${join(", ", local.public_urls)}.",
  ]))
}

output "left_to_do" {
  description = "What the playbook cannot do for you."
  value = join("\n", [for item in compact([
    length(local.rke) == 0 ? "" : <<-END
      RKE makes its kubelets from cluster.yml, so nothing was changed on ${join(", ", local.rke)}. First move etcd with etcd-private-ips,
        or `rke up` will cost the quorum. Then leave each address as it is, add these, and run `rke up`:
      %{for h in group.nodes~}
      %{if contains(local.rke, h.name)~}
          - address: ${h.address}
            internal_address: ${local.private_ips[h.name]}
      %{endif~}
      %{endfor~}
    END
    ,
    length(local.public_etcd) == 0 ? "" : "Run etcd-private-ips before the next `kubeadm upgrade`, which will give etcd on ${join(", ", local.public_etcd)} the private address without telling its cluster.",
    local.sets_network ? "Put HCLOUD_NETWORK and HCLOUD_NETWORK_ROUTES_ENABLED=false in the Helm values or manifest of ${local.hcloud}, or its next upgrade takes every InternalIP away." : "",
    "Restart the pod network's agents, and other pods on the host's network that have the old address. See that its MTU suits the private network.",
    "Give new nodes their private address from the start, and make sure that it comes up at boot.",
  ]) : "- ${chomp(item)}"])
}
