playbook {
  description = "Repair the certificates of each etcd member. Works without a quorum, and with etcd stopped."
  outage = (length(local.keeping) == 0
    ? "None. Nothing restarts, because etcd reads its certificates for each new connection."
    : "None, but the old release on ${join(", ", local.keeping)} serves a new certificate only after a restart. The run stops for you to restart those, one at a time, and resume."
  )
}

variable "ca_key_file" {
  description = "Path of the CA's private key, or of RKE's cluster.rkestate, on this machine. By default, the hosts are searched for the key."
  type        = string
  default     = ""
}

variable "ca_key_passphrase" {
  description = "Passphrase of the CA's private key, if the key is encrypted."
  type        = string
  default     = ""
  sensitive   = true
}

variable "sign_command" {
  description = "Script that signs certificates, for a CA whose key is not available. It runs on this machine, reads a signing request from standard input, and prints the certificate."
  type        = string
  default     = ""
}

variable "soak" {
  description = "How long to wait after each member's certificates, before the run moves on to the next member."
  type        = string
  default     = null
}

variable "renew_within" {
  description = "Renewal period: a certificate that expires within this time is renewed."
  type        = string
  default     = "720h"
}

variable "check_timeout" {
  description = "How long the members may take to accept each other, and to serve."
  type        = string
  default     = "1m"
}

data "etcd_repairs" "found" {
  via          = "local"
  overrides    = local.overrides
  ca_hosts     = [for h in try(group.control_plane, []) : h.name]
  renew_within = var.renew_within

  ca_key_passphrase = var.ca_key_passphrase
}

locals {
  overrides = { for h in group.etcd : h.name => try(h.vars.etcd, {}) }
  repairs   = data.found.repairs[host.name]
  repairing = anytrue([for repairs in data.found.repairs : length(repairs) > 0])
  keeping   = [for name, member in data.found.running : name if member.keeps_certificates == true && length(data.found.repairs[name]) > 0]
  stopped   = setsubtract([for h in group.etcd : h.name if !h.lost], keys(data.found.running))

  peer_files = try([data.found.running[host.name].peer_cert_file, data.found.running[host.name].peer_client_cert_file], [])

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
  description = "The private key of each faulty certificate's CA is available"

  hosts     = group.etcd
  for_each  = local.repairs
  condition = each.value.ca_key != "" || var.ca_key_file != "" || var.sign_command != ""
  message   = <<-END
    ${each.value.locked_key == null ? "No host in the groups etcd and control_plane has the key of the CA that signed this certificate in a usual place." : "The key ${each.value.locked_key} is encrypted. Give its right passphrase as ca_key_passphrase, or give another key."}
    Give --var ca_key_file=PATH for a key or a cluster.rkestate on this machine, or set vars = { etcd = { ca_key = PATH, ca_host = HOST } } on the host.
    If the key is not to be had, give --var sign_command=SCRIPT.
  END
}

# When a member first finds a quorum, it loads its server pair once more, and exits if that fails.
# So every server pair is in place before a peer pair can bring the quorum back.

rolling "servers" {
  hosts = group.etcd
  soak  = var.soak

  step "certificate" "repair" {
    for_each       = { for path, repair in local.repairs : path => repair if !contains(local.peer_files, path) }
    path           = each.key
    key            = each.value.key
    replace_key_id = each.value.replace_key_id
    ca_cert        = each.value.ca_cert
    ca_key         = each.value.ca_key == "" ? var.ca_key_file : each.value.ca_key
    ca_host        = each.value.ca_key == "" ? "local" : each.value.ca_host
    add_sans       = each.value.add_sans
    remove_sans    = each.value.remove_sans
    add_usages     = ["server_auth", "client_auth"]
    renew_within   = var.renew_within

    sign_command      = var.sign_command
    ca_key_passphrase = var.ca_key_passphrase
  }
}

rolling "peers" {
  hosts = group.etcd
  soak  = var.soak

  step "certificate" "repair_peer" {
    for_each       = { for path, repair in local.repairs : path => repair if contains(local.peer_files, path) }
    path           = each.key
    key            = each.value.key
    replace_key_id = each.value.replace_key_id
    ca_cert        = each.value.ca_cert
    ca_key         = each.value.ca_key == "" ? var.ca_key_file : each.value.ca_key
    ca_host        = each.value.ca_key == "" ? "local" : each.value.ca_host
    add_sans       = each.value.add_sans
    remove_sans    = each.value.remove_sans
    add_usages     = ["server_auth", "client_auth"]
    renew_within   = var.renew_within

    sign_command      = var.sign_command
    ca_key_passphrase = var.ca_key_passphrase
  }
}

# Another fault is no reason to put bad certificates back, so a failure from here on undoes nothing.
checkpoint "repaired" {
  description = "Repair the certificates"
}

data "certificate" "repaired" {
  hosts    = group.etcd
  for_each = local.repairs
  path     = each.key
  volatile = true
}

check "etcd_serving" "serving" {
  description = "Each member that was running still runs with its new certificates, and serves if a quorum is running"

  via       = "local"
  when      = local.repairing
  overrides = local.overrides
  running   = keys(data.found.running)
  timeout   = var.check_timeout
}

check "etcd_peers" "peers" {
  description = "The running members accept each other"

  via      = "local"
  when     = length(data.found.running) > 0
  members  = data.found.running
  urls     = { for name in keys(data.found.running) : name => data.found.peer_urls[name] }
  required = false
  timeout  = var.check_timeout
}

output "valid_until" {
  description = "Expiry date of each repaired certificate."
  value = coalesce(join("\n", flatten([
    for name, files in data.repaired : [for path, c in files : "${substr(c.expires, 0, 10)}: ${path} on ${name}"]
  ])), "None was repaired.")
}

output "left_to_do" {
  description = "Remaining tasks that the playbook cannot do for you."
  value = join("\n", [for item in compact([
    "See that no fault is left, with migrate doctor.",
    length(data.found.ending_cas) == 0 ? "" : "Renew the CA with etcd-rotate-ca, because no certificate is accepted after its end: ${join("; ", data.found.ending_cas)}.",
    length(local.stopped) == 0 ? "" : "Start etcd on ${join(", ", local.stopped)}.",
    length(data.found.running) == 0 || check.peers.ok == true ? "" : "The members still refuse each other. migrate doctor says why.",
  ]) : "- ${item}"])
}

output "installer" {
  description = "What to update in the installer's configuration, and what would undo the repair."
  value       = join("\n", [for name in data.found.installers : local.installer_notes[name]])
}
