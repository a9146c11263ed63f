playbook {
  description = "Move a PostgreSQL cluster under Patroni to private addresses, with one switchover."
  facts       = "Patroni has ${join(", ", [for member in local.cluster.members : "${member.name} (${member.role}, ${member.state})"])}."
  outage      = "Each member restarts once, the primary last. Writes stop for some seconds in its switchover, and its clients must reconnect."
}

# Phase 1: look, and refuse if anything is wrong. derived.hcl works out the settings.

check "assert" "none_lost" {
  description = "No member is lost when the run starts"

  via       = "local"
  condition = length(local.live) == length(local.names)
  message   = "Take it out of the group patroni. Once Patroni has forgotten it, move the others."
}

data "addresses" "own" {
  hosts = local.machines
}

check "assert" "address" {
  description = "Each host has exactly one private address"

  hosts     = local.machines
  condition = length(local.candidates[host.name]) == 1
  message   = "Its addresses are ${join(", ", data.own[host.name].ips)}. Pick one with --var private_cidr=NETWORK, or with private_ip in the host's vars."
}

data "file" "config" {
  hosts = group.patroni
  path  = var.config_file
}

data "http" "cluster" {
  hosts       = local.names[0]
  url         = "${local.own_api[0]}/cluster"
  other_urls  = [for url in local.own_api : "${url}/cluster"]
  insecure    = true
  client_cert = local.client_cert
  client_key  = local.client_key
  sensitive   = false
  volatile    = true
}

check "assert" "whole" {
  description = "The group patroni is the whole cluster, which has a leader and is not paused"

  via       = "local"
  condition = length(local.leader) == 1 && length(local.names) > 1 && !try(local.cluster.pause, false) && toset([for m in local.was : m.name]) == toset([for member in local.cluster.members : member.name])
  message   = "Patroni has ${join(", ", [for member in local.cluster.members : "${member.name} (${member.role})"])}. Put each in the group patroni. A switchover needs a leader and a replica, and if the cluster is paused: patronictl resume"
}

data "http" "dynamic" {
  hosts       = local.names[0]
  url         = "${local.own_api[0]}/config"
  other_urls  = [for url in local.own_api : "${url}/config"]
  insecure    = true
  client_cert = local.client_cert
  client_key  = local.client_key
}

data "command" "hba" {
  hosts     = group.patroni
  env       = { FILE = local.me.hba_file }
  run       = "tr -d '\\r' <\"$FILE\" | sed -nE '/passwd=|secrets=/s/\\s(ldap|radius)\\s.*/ (hidden)/; /passwd=|secrets=/d; /^\\s*(host|include)/p'"
  sensitive = false
}

check "assert" "rules" {
  description = "The private addresses will get no more access than the old ones"

  hosts     = group.patroni
  condition = length(local.doubtful) == 0
  message   = "The playbook cannot place a copy of the rule that starts with: ${join("; ", local.doubtful)}. Write its address in CIDR form, or follow it and each later rule with its copy by hand."
}

data "certificate" "api" {
  hosts = group.patroni
  when  = local.me.tls
  path  = nonsensitive(local.config.restapi.certfile)
}

check "assert" "api_certificate" {
  description = "The certificate of the REST API has the private address"

  hosts     = group.patroni
  when      = local.me.tls
  condition = contains(data.api[host.name].sans, local.ip)
  message   = "The other members would refuse it. Add ${local.ip} first, with a certificate step, and reload Patroni."
}

check "tcp" "network" {
  description = "The private network carries traffic between all members"

  hosts    = group.patroni
  for_each = flatten([for name, m in local.was : [for port in [m.api[1], local.port[name]] : hostport(local.private[name], port)]])
  address  = each.key
  expect   = "reachable"
  timeout  = "10s"
}

check "tcp" "etcd" {
  description = "etcd listens on its private addresses. If not, run etcd-private-ips first, or set move_etcd=false"

  hosts    = group.patroni
  when     = local.etcd_moves
  for_each = local.etcd_new
  address  = local.etcd_address[each.key]
  timeout  = "10s"
}

check "tcp" "old_etcd" {
  description = "etcd still listens on its old addresses, so that a rollback can use them"

  hosts    = group.patroni
  when     = local.etcd_moves
  for_each = local.etcd_old
  address  = local.etcd_address[each.key]
  required = false
  timeout  = "2s"
}

watch "http" "primary" {
  description = "There is a primary"

  hosts       = local.live[0]
  url         = local.primaries[0]
  other_urls  = local.primaries
  insecure    = true
  client_cert = local.client_cert
  client_key  = local.client_key
  max_gap     = var.max_gap
}

# Phase 2: let the private addresses in. Nothing restarts.

step "http" "shared_rules" {
  description = "Add the new pg_hba rules to the cluster's shared configuration"

  hosts       = slice([for name in local.names : name if local.rules_from[name] == "shared"], 0, contains(values(local.rules_from), "shared") ? 1 : 0)
  when        = length(local.added) > 0
  url         = "${local.commands[0]}/config"
  other_urls  = [for url in local.commands : "${url}/config"]
  headers     = local.headers
  insecure    = true
  client_cert = local.client_cert
  client_key  = local.client_key
  method      = "PATCH"
  body        = sensitive(jsonencode({ postgresql = { pg_hba = local.new_rules } }))
  done_when   = { has = { postgresql = { pg_hba = local.new_rules } } }
  undo        = { body = jsonencode({ postgresql = { pg_hba = local.old_rules } }) }
}

rolling "admit" {
  hosts = local.order

  step "yaml" "own_rules" {
    when = local.rules_from[host.name] == "own" && length(local.added) > 0
    path = var.config_file
    set  = { "postgresql.pg_hba" = local.new_rules }
  }
  step "line" "file_rules" {
    for_each = local.rules_from[host.name] == "file" ? local.added : []
    path     = local.me.hba_file
    line     = each.key
    after    = "^${replace([for rule in local.rules : rule if contains(local.missing[rule], each.key)][0], "/[[:punct:]]/", "\\$0")}$"
  }
  step "service" "reload" {
    unit       = var.unit
    reload     = true
    restart_on = [step.own_rules, step.file_rules]
  }
}

check "command" "admitted" {
  description = "pg_hba.conf has the rules for the private addresses"

  hosts   = group.patroni
  when    = length(local.added) > 0
  env     = { FILE = local.me.hba_file }
  stdin   = join("", [for rule in local.added : "${rule}\n" if !can(regex(local.secretive, rule))])
  run     = "while IFS= read -r rule; do grep -qF -e \"$rule\" \"$FILE\" || { echo \"it lacks: $rule\" >&2; exit 1; }; done"
  timeout = var.member_timeout
}

checkpoint "admitted" {
  description = "Give the private addresses the same access as the old ones"
  confirm     = "Restart each member on its private address? Clients must know ${local.hosts_for_clients} by then, and be let in from where they will connect."
}

# Phase 3: move the replicas, and then the primary once it has become one.

rolling "move" {
  hosts = local.order
  soak  = var.soak

  gate "http" "streaming" {
    description = "There is a primary, and every other member streams from it"

    url         = local.primaries[0]
    other_urls  = local.primaries
    insecure    = true
    client_cert = local.client_cert
    client_key  = local.client_key
    has_any     = local.all_stream
    timeout     = var.member_timeout
  }
  step "http" "switchover" {
    description = "Switch over, if this member is the primary"

    temporary   = true
    url         = "${local.commands[0]}/switchover"
    other_urls  = [for url in local.commands : "${url}/switchover"]
    headers     = local.headers
    insecure    = true
    client_cert = local.client_cert
    client_key  = local.client_key
    body        = jsonencode({ leader = local.me.name })
    done_when   = { path = "/primary", status = 503, or_down = true }
    wait_for    = { path = "/replica" } # a PostgreSQL that is just starting would outlive Patroni's restart
    undo        = { nothing = true }
    retry_on    = [412] # Patroni has yet to choose a synchronous standby
    timeout     = var.member_timeout
  }
  step "yaml" "addresses" {
    path = var.config_file
    set  = local.settings
    add  = length(local.allowed) > 0 ? { "restapi.allowlist" = local.allowed } : {}
  }
  step "yaml" "etcd" {
    when      = local.etcd_moves
    keep_when = !alltrue([for old in check.old_etcd[host.name] : old.ok])
    path      = var.config_file
    set       = { (join(".", local.etcd_key)) = [local.etcd_new, join(",", local.etcd_new)][can(tostring(local.etcd_was)) ? 1 : 0] }
  }
  step "service" "restart" {
    unit       = var.unit
    restart_on = [step.addresses, step.etcd]
    timeout    = var.member_timeout
  }
  check "http" "announced" {
    description = "The member is running, and advertises its private addresses"

    url         = "${local.own_api[0]}/cluster"
    insecure    = true
    client_cert = local.client_cert
    client_key  = local.client_key
    has         = { members = [{ name = local.me.name, host = local.ip, api_url = "${local.own_api[0]}/patroni" }] }
    timeout     = var.member_timeout
  }
  check "command" "replicates" {
    description = "Every other member can replicate from this member's private address"

    for_each = [for name in local.live : name if name != host.name]
    via      = each.key
    env = merge({ PGHOST = local.ip, PGPORT = local.port[host.name], PGCONNECT_TIMEOUT = "5", BIN = local.was[each.key].bin_dir }, {
      for name, variable in { username = "PGUSER", password = "PGPASSWORD", sslmode = "PGSSLMODE", sslcert = "PGSSLCERT", sslkey = "PGSSLKEY", sslrootcert = "PGSSLROOTCERT" } :
      variable => local.configs[each.key].postgresql.authentication.replication[name]
      if nonsensitive(try(local.configs[each.key].postgresql.authentication.replication[name], null) != null)
    })
    user    = var.postgres_user
    run     = "PATH=$${BIN:+$BIN:}$PATH psql -Xwq -c IDENTIFY_SYSTEM replication=true >/dev/null"
    timeout = var.member_timeout
  }
}

check "http" "streaming" {
  description = "There is a primary on a private address, and every other member streams from it"

  hosts       = local.live[0]
  url         = "${local.own_api[0]}/primary"
  other_urls  = [for name in local.live : "${local.apis[name][0]}/primary"]
  insecure    = true
  client_cert = local.client_cert
  client_key  = local.client_key
  has_any     = local.all_stream
  timeout     = var.member_timeout
}

checkpoint "moved" {
  description = "Restart each member on its private address"
}
