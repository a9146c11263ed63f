playbook {
  description = "Replace the CA of a live etcd cluster: trust both CAs, reissue every certificate, and then trust only the new CA."
  facts       = module.facts.text
  outage = join(" ", compact([
    local.allow_outage ? "Every restart stops all reads and writes for 1 to 10 seconds, because the cluster has no member to spare." : "None. A member hands over leadership before it restarts, and the others keep the quorum. Its own clients reconnect.",
    length(local.api_servers) == 0 ? "" : "API servers restart one at a time, so the API is away unless a balancer has another to send its clients to.",
  ]))
}

# A certificate may be shown only once everyone who checks it trusts its CA. So each phase finishes on every host before
# the next starts on any. etcd reads its trusted CAs only at its start, and its own certificate for each connection.

data "etcd_member" "member" {
  hosts    = group.etcd
  override = local.override
  user     = var.etcd_user
  password = var.etcd_password
}

locals {
  override     = try(host.vars.etcd, {})
  me           = local.members[host.name]
  members      = { for name, member in data.member : name => merge(member, { user = var.etcd_user, password = var.etcd_password }) }
  allow_outage = length(group.etcd) < 3 || var.allow_outage
}

check "assert" "signer" {
  description = "A CA that you supply has a key or a command to sign with"

  via       = "local"
  condition = local.makes ? var.sign_command == "" && var.new_ca_key == "" : var.sign_command != "" || (var.new_ca_key != "" && (var.new_peer_ca_cert == "" || var.new_peer_ca_key != ""))
  message   = "Give new_ca_cert together with new_ca_key or sign_command, and likewise for the peers' CA."
}

data "etcd_rotation" "rotation" {
  via         = "local"
  when        = alltrue([for member in data.member : member.unit != ""]) # so that one that is down is reported once
  overrides   = { for h in group.etcd : h.name => try(h.vars.etcd, {}) }
  ca_hosts    = local.others
  folders     = local.folders
  other_cas   = var.other_cas
  ca_key_file = var.ca_key_file
  new_cas     = local.brought
  again       = var.again
  user        = var.etcd_user
  password    = var.etcd_password

  ca_key_passphrase = var.ca_key_passphrase
}

data "etcd_api_server" "api" {
  hosts       = local.everyone
  client_urls = { for name, member in data.member : name => concat(member.client_urls, member.listen_client_urls) }
}

check "assert" "alone" {
  description = "No other etcd on a member's host trusts the same files"

  hosts     = group.etcd
  for_each  = try(coalesce(local.here.sharers, []), [])
  condition = contains([for unit in try(host.vars.etcd_client.units, []) : trimsuffix(unit, ".service")], trimsuffix(each.key, ".service"))
  message   = "It would not learn of the new CA. To have it restarted with the member, with no gate of its own, name it in the host's vars: etcd_client = { units = [\"${each.key}\"] }"
}

data "addresses" "own" {
  hosts = local.everyone
}

module "facts" {
  source  = "etcd-facts"
  members = data.member
}

module "ready" {
  source       = "etcd-ready"
  members      = local.members
  allow_outage = local.allow_outage
  max_gap      = var.max_gap
  timeout      = var.preflight_timeout
}

# Phase 1: everyone trusts both CAs.

step "certificate_authority" "new_ca" {
  for_each    = { for role, ca in local.cas : role => ca if local.makes }
  via         = each.value.host
  path        = each.value.cert
  key         = each.value.key
  common_name = each.value.name
  key_type    = each.value.key_type
}

rolling "trust" {
  hosts = local.everyone
  soak  = var.soak

  module "trust" {
    source       = "etcd-trust"
    adds         = true
    members      = local.members
    api_servers  = local.api_servers
    rotation     = data.rotation
    allow_outage = local.allow_outage
    timeout      = var.member_timeout
  }
}

check "tls" "trusts_both" {
  description = "Each port accepts clients of the new CA, on a new connection"

  hosts       = group.etcd
  for_each    = local.here.ports
  address     = each.value.address
  cert_file   = each.value.cert_file
  client_cert = each.value.client_cert
  client_key  = each.value.client_key
  asks_for    = each.value.new_cas
}

checkpoint "trusted" {
  description = "Trust the old CA and the new one"
  confirm     = <<-END
    Have the members show certificates from the new CA? A client outside the inventory that does not trust it by then cannot connect.
    Add it to what those trust, beside the old one. It is in: ${local.for_clients}
  END
}

# Phase 2: every certificate is from the new CA, and for a new key, since keys tend to leak together with their CA's.

rolling "reissue" {
  hosts = local.everyone
  soak  = var.soak

  gate "etcd_peers" "peers" {
    members = local.members
    timeout = var.member_timeout
  }
  step "certificate" "certificate" {
    for_each       = local.here.certificates
    path           = each.key
    key            = each.value.key
    replace_key_id = var.new_keys ? each.value.key_id : ""
    change_ca      = true
    ca_cert        = local.cas[each.value.role].cert
    ca_key         = local.signing_keys[each.value.role]
    ca_host        = local.cas[each.value.role].host
    sign_command   = var.sign_command
    renew_within   = var.sign_command == "" ? var.renew_within : null

    ca_key_passphrase = var.ca_key_passphrase
  }
  step "service" "clients" {
    for_each   = try(host.vars.etcd_client.units, [])
    unit       = each.key
    restart_on = [step.certificate]
    timeout    = var.member_timeout
  }
}

check "tls" "served" {
  description = "Each port serves its new certificate, on a new connection"

  hosts       = group.etcd
  for_each    = local.here.ports
  address     = each.value.address
  cert_file   = each.value.cert_file
  client_cert = each.value.client_cert
  client_key  = each.value.client_key
  direction   = "both"
}

data "etcd_clients" "clients" {
  hosts   = group.etcd
  when    = length(local.cas) > 0
  member  = local.me
  watch   = var.watch_clients
  timeout = "24h"
}

checkpoint "reissued" {
  description = "Reissue every certificate"
  confirm     = <<-END
    Stop trusting the old CA? Every certificate from it is refused from then on, so give the clients outside the inventory new ones first.
    Connected from outside in a watch of ${var.watch_clients}, with certificates that this run has not replaced: ${coalesce(join(", ", local.outsiders), "none")}
    Connected from the run's own hosts, where only API servers and clients with etcd_client in their host's vars are served: ${coalesce(join(", ", local.insiders), "none")}
    Still from the old CA, because they have ended or their keys are elsewhere: ${coalesce(join(", ", data.rotation.left), "none")}
  END
}

# Phase 3: everyone trusts the new CA alone.

check "assert" "same_clients" {
  description = "No client has been added to the inventory since the run began"

  via       = "local"
  condition = jsonencode({ for name, list in local.folders : name => list if length(list) > 0 }) == jsonencode({ for name, list in data.rotation.searched : name => list if try(length(list), 0) > 0 })
  message   = "Its certificates have not been reissued. Replace them by hand and take etcd_client out again, or roll back and apply anew."
}

rolling "distrust" {
  hosts = local.everyone
  soak  = var.soak

  module "distrust" {
    source       = "etcd-trust"
    adds         = false
    members      = local.members
    api_servers  = local.api_servers
    rotation     = data.rotation
    allow_outage = local.allow_outage
    timeout      = var.member_timeout
  }
}

check "tls" "refuses_old" {
  description = "Each port refuses a certificate from the old CA, on a new connection"

  hosts       = group.etcd
  for_each    = local.here.ports
  address     = each.value.address
  cert_file   = each.value.cert_file
  client_cert = each.value.client_cert
  client_key  = each.value.client_key
  asks_for    = each.value.new_cas
  refuses     = each.value.old_client
}

checkpoint "rotated" {
  description = "Trust only the new CA"
}

# Phase 4: the new key takes the place of the old one, which stays beside it.

step "file" "old_key" {
  for_each      = local.old_keys
  via           = each.value.host
  path          = each.value.kept
  source        = each.value.path
  source_host   = each.value.host
  mode          = "0600"
  keep_existing = true
}

step "file" "new_key" {
  for_each    = { for name, key in local.old_keys : name => key if key.replaced }
  via         = each.value.host
  path        = each.value.path
  source      = local.cas[each.value.role].key
  source_host = local.cas[each.value.role].host
}

step "file" "no_key" {
  for_each = { for name, key in local.old_keys : name => key if !key.replaced }
  via      = each.value.host
  path     = each.value.path
  absent   = true
}

step "file" "draft" {
  description = "Remove the temporary copy of the new key"

  for_each = { for ca in local.cas : ca.key => ca.host if local.makes }
  via      = each.value
  path     = each.key
  absent   = true
}

checkpoint "stored" {
  description = "Put the new key where the old one was"
}
