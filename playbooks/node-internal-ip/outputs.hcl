locals {
  public_urls = flatten([
    for name in local.control_plane : [
      for ip in data.own[name].ips : "https://${hostport(ip, data.host[name].api_server.port)}"
      if ip != local.private_ips[name] && contains(data.certificate[name].sans, ip)
    ]
  ])
  managers = flatten([for h in local.found : [h.installer, h.managed_by]])
  pod_network_setting = (
    contains(local.managers, "k3s") ? "flannel-iface" :
    contains(local.managers, "rke2") ? "the interface in a HelmChartConfig of the CNI" :
    contains(local.managers, "rke") ? "flannel_iface or canal_iface" : "its interface, and a restart of its agents"
  )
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

output "etcd_endpoints" {
  description = "Client URLs of etcd, if it has moved with its nodes."
  value = join(",", [
    for name, ip in local.private_ips : "https://${hostport(ip, 2379)}"
    if try(local.found[name].rke.etcd_peer_url, data.rancher[name].etcd_id, "") != ""
  ])
}

output "left_to_do" {
  description = "Remaining tasks that the playbook cannot do for you."
  value = join("\n", [for item in compact([
    local.launched || length(local.rke) == 0 ? "" : <<-END
      Unless ${var.cluster_yml} has the internal addresses already, move ${local.new_cluster_yml} over it before the next `rke up`, which would undo the move.
        Never run `rke up` on the copy: it would find no state under that name. The first run moves the workers' nginx-proxy, makes new
        certificates, and restarts every member of etcd and every API server without waiting, so expect a short loss of the quorum and the API.
    END
    ,
    length(local.public_etcd) == 0 ? "" : "Run etcd-private-ips before the next `kubeadm upgrade` or `kubeadm reset`. The first gives etcd on ${join(", ", local.public_etcd)} the private address without telling its cluster, and the second leaves a dead voter.",
    local.launched ? "" : local.sets_network ? "Put HCLOUD_NETWORK, HCLOUD_NETWORK_ROUTES_ENABLED=false and HCLOUD_LOAD_BALANCERS_DISABLE_PRIVATE_INGRESS=true in the Helm values or manifest of ${local.hcloud}, or its next upgrade takes every InternalIP away." : "",
    !contains(local.managers, "kubespray") ? "" : "In kubespray's inventory, set ip to each private address, and add the public ones to supplementary_addresses_in_ssl_keys. Until then, its next run undoes the move.",
    !contains(local.managers, "sealos") ? "" : <<-END
      Workers reach the API through the --rs addresses in /etc/kubernetes/manifests/kube-sealos-lvscare.yaml, which are still public, so keep port 6443
        open there until you have changed them. sealos writes them from its Clusterfile, and finds a Node to delete by that address, so change that too.
    END
    ,
    length(local.rancher) == 0 ? "" : "If you install RKE2 or K3s again with flags, give it the private node-ip. A server does not start on another address than its etcd knows.",
    length(local.stay_public) == 0 ? "" : "The API on ${join(", ", local.stay_public)} still advertises its node-external-ip or advertise-address, so agents and pods dial that. Set advertise-address to the private address before you close port 6443 there.",
    "Pod traffic stays on the public network until the pod network is told otherwise, on every node: ${local.pod_network_setting}. Do that before you firewall that side, and see that its MTU suits.",
    "Restart pods on the host's network that have the old address.",
    "Give new nodes their private address from the start, and make sure that it comes up at boot.",
  ]) : "- ${chomp(item)}"])
}
