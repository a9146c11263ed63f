playbook {
  description = "Give each etcd member the certificates that it needs. It works with no quorum, and with etcd stopped."
  outage      = "None. Nothing restarts, because etcd reads its certificates for each new connection."
}

variable "ca_key_file" {
  description = "The CA's key or RKE's cluster.rkestate, as a file on this machine. By default the key is looked for on the hosts."
  type        = string
  default     = ""
}

variable "renew_within" {
  description = "Renew a certificate that ends this soon."
  type        = string
  default     = "720h"
}

variable "check_timeout" {
  description = "How long the members may take to accept each other."
  type        = string
  default     = "30s"
}

data "etcd_repairs" "found" {
  via          = "local"
  overrides    = { for h in group.etcd : h.name => try(h.vars.etcd, {}) }
  ca_hosts     = [for h in try(group.control_plane, []) : h.name]
  renew_within = var.renew_within
}

locals {
  repairs = data.found.repairs[host.name]
  stopped = setsubtract([for h in group.etcd : h.name], keys(data.found.running))

  installer_notes = {
    ""        = "Give whatever installed etcd the new certificates, or its next run may put the old ones back."
    kubeadm   = "`kubeadm certs renew` keeps the new names. `kubeadm init phase certs` has only those in etcd.local.serverCertSANs and peerCertSANs of kubeadm-config."
    sealos    = "`sealos cert` copies the first master's certificates over the others' again. Run this playbook after it."
    kubespray = "Add any new names to etcd_cert_alt_ips and etcd_cert_alt_names, or cluster.yml may issue certificates without them."
    openshift = "redeploy-certificates.yml issues certificates for etcd_ip and the host's name only, and /etc/etcd/generated_certs still has the old ones."
    rke       = "cluster.rkestate still has the old certificates, and `rke up` and `rke cert rotate` deploy from there. See that cluster.yml has every address first."
  }
}

check "assert" "ca_key" {
  description = "The key of each faulty certificate's CA is at hand"

  hosts     = group.etcd
  for_each  = local.repairs
  condition = each.value.ca_key != "" || var.ca_key_file != ""
  message   = <<-END
    No host in the groups etcd and control_plane has the key of the CA that signed this certificate in a usual place.
    Give --var ca_key_file=PATH for a key or a cluster.rkestate on this machine, or set vars = { etcd = { ca_key = PATH, ca_host = HOST } } on the host.
  END
}

step "certificate" "repair" {
  hosts          = group.etcd
  for_each       = local.repairs
  path           = each.key
  key            = each.value.key
  replace_key_id = each.value.replace_key_id
  ca_cert        = each.value.ca_cert
  ca_key         = coalesce(each.value.ca_key, var.ca_key_file)
  ca_host        = each.value.ca_key == "" ? "local" : each.value.ca_host
  add_sans       = each.value.add_sans
  remove_sans    = each.value.remove_sans
  add_usages     = ["server_auth", "client_auth"]
  renew_within   = var.renew_within
}

# Not required: another fault is no reason to put bad certificates back.
check "etcd_peers" "peers" {
  description = "The members that run accept each other"

  via      = "local"
  when     = length(data.found.running) > 0
  members  = data.found.running
  urls     = { for name in keys(data.found.running) : name => data.found.peer_urls[name] }
  required = false
  timeout  = var.check_timeout
}

output "left_to_do" {
  description = "What the playbook cannot do for you."
  value = join("\n", [for item in compact([
    "See that no fault is left, with migrate doctor.",
    length(local.stopped) == 0 ? "" : "Start etcd on ${join(", ", local.stopped)}.",
    length(data.found.running) == 0 || check.peers.ok == true ? "" : "The members still refuse each other. migrate doctor says why.",
  ]) : "- ${item}"])
}

output "installer" {
  description = "What its records need, and what would undo the repair."
  value       = join("\n", [for name in data.found.installers : local.installer_notes[name]])
}
