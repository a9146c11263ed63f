# A local that refers to host has a value for each host. Patroni's settings hold passwords, so only what is named
# nonsensitive here is ever shown.

locals {
  names    = [for h in group.patroni : h.name]
  machines = distinct([for h in concat(group.patroni, try(group.etcd, [])) : h.name])

  candidates = {
    for h in group.all : h.name => [
      for ip in data.own[h.name].ips : ip
      if can(h.vars.private_ip) ? try(parseip(h.vars.private_ip) == ip, false) : try(cidrcontains(var.private_cidr, ip), false)
    ] if contains(local.machines, h.name)
  }
  private = { for name, ips in local.candidates : name => ips[0] }
  # Any other address of a host may be the one that it is known by, or connects from.
  moves = merge(concat([var.clients], [
    for name in local.machines : { for ip in data.own[name].ips : ip => local.private[name] if ip != local.private[name] }
  ])...)
}

# Each member's addresses, now and after the move. A wildcard stays, because it covers the private address.

locals {
  configs   = { for name, file in data.config : name => yamldecode(file.content) }
  config    = local.configs[host.name]
  wildcards = ["", "*", "0.0.0.0", "::"]
  loopback  = ["127.0.0.1", "::1", "localhost"]

  was = {
    for name, c in local.configs : name => nonsensitive({
      name       = tostring(c.name)
      tls        = can(c.restapi.certfile)
      api_listen = regex("^\\[?(.*?)\\]?:(\\d+)$", c.restapi.listen)
      api        = regex("^\\[?(.*?)\\]?:(\\d+)$", try(c.restapi.connect_address, c.restapi.listen))
      listen     = regex("^(.*?)(?::(\\d+))?$", c.postgresql.listen)
      connect    = regex("^\\[?(.*?)\\]?(?::(\\d+))?$", try(c.postgresql.connect_address, c.postgresql.listen))
      allowlist  = flatten([try(c.restapi.allowlist, [])])
      bin_dir    = try(coalesce(c.postgresql.bin_dir), "")
      hba_file   = try(c.postgresql.parameters.hba_file, "${try(coalesce(c.postgresql.config_dir), c.postgresql.data_dir)}/pg_hba.conf")
      replicator = c.postgresql.authentication.replication.username
    })
  }
  me   = local.was[host.name]
  ip   = local.private[host.name]
  port = { for name, m in local.was : name => coalesce(m.connect[1], m.listen[1], "5432") }

  listened = [for address in split(",", local.me.listen[0]) : trim(address, " []")]
  listens = distinct(flatten([
    for address in local.listened :
    contains(concat(local.wildcards, local.loopback), address) ? [address] : var.keep_listening ? [address, local.ip] : [local.ip]
  ]))
  allowed = [for old, new in local.moves : new if anytrue([for entry in local.me.allowlist : entry == old || try(cidrcontains(entry, old), false)])]

  settings = merge(
    { "restapi.connect_address" = hostport(local.ip, local.me.api[1]) },
    { "postgresql.connect_address" = hostport(local.ip, local.port[host.name]) },
    contains(local.wildcards, local.me.api_listen[0]) ? {} : { "restapi.listen" = hostport(local.ip, local.me.api_listen[1]) },
    join(",", local.listens) == join(",", local.listened) ? {} : { "postgresql.listen" = "${join(",", local.listens)}:${coalesce(local.me.listen[1], "5432")}" },
  )
}

# The REST API. A member's is at one of two addresses, so both are tried.

locals {
  apis = {
    for name, m in local.was : name => distinct([
      for address in [local.private[name], m.api[0]] : "${m.tls ? "https" : "http"}://${hostport(address, m.api[1])}"
    ])
  }
  own_api   = local.apis[host.name]
  primaries = [for url in flatten(values(local.apis)) : "${url}/primary"]

  # Requests go through SSH, and the certificate has been seen to name the private address.
  client_cert = nonsensitive(try(local.config.ctl.certfile, local.config.restapi.certfile, ""))
  client_key  = nonsensitive(try(local.config.ctl.keyfile, local.config.restapi.keyfile, ""))
  login       = try(local.config.ctl.authentication, local.config.restapi.authentication, null)
  password    = try("${local.login.username}:${local.login.password}", local.config.restapi.auth, "")
  headers     = nonsensitive(local.password == "") ? {} : { Authorization = "Basic ${base64encode(local.password)}" }

  all_stream        = { replication = [for i in range(length(local.names) - 1) : { usename = local.me.replicator, state = "streaming" }] }
  hosts_for_clients = join(",", [for name in local.names : hostport(local.private[name], local.port[name])])

  cluster = jsondecode(data.cluster[local.names[0]].body)
  leader  = [for name, m in local.was : name if anytrue([for member in local.cluster.members : member.name == m.name && member.role == "leader"])]
  order   = concat([for name in local.names : name if !contains(local.leader, name)], local.leader)
}

# pg_hba.conf. Each rule that covers an old address is followed by the same for the private one, rejections too.

locals {
  shared_rules = try(jsondecode(data.dynamic[local.names[0]].body).postgresql.pg_hba, [])
  own_rules    = { for name, c in local.configs : name => try(coalescelist(c.postgresql.pg_hba), []) }
  # Where the rules come from: the host's settings, those that the cluster shares, or the file itself.
  rules_from = {
    for name, own in local.own_rules : name =>
    can(local.configs[name].postgresql.parameters.hba_file) ? "file" :
    nonsensitive(length(own) > 0) ? "own" : nonsensitive(length(local.shared_rules) > 0) ? "shared" : "file"
  }
  rules = nonsensitive(local.rules_from[host.name] == "own" ? local.own_rules[host.name] :
  local.rules_from[host.name] == "shared" ? local.shared_rules : compact(split("\n", data.hba[host.name].stdout)))

  rule_parts = "^(\\s*host\\w*\\s+(?:\"[^\"]*\"|\\S)+\\s+(?:\"[^\"]*\"|\\S)+\\s+)([0-9a-fA-F:.]+/\\d+)(\\s.*)$"
  twins = {
    for rule in distinct(local.rules) : rule => distinct([
      for old, new in local.moves : "${regex(local.rule_parts, rule)[0]}${new}/${strcontains(new, ":") ? 128 : 32}${regex(local.rule_parts, rule)[2]}"
      if try(cidrcontains(regex(local.rule_parts, rule)[1], old), false) && !try(cidrcontains(regex(local.rule_parts, rule)[1], new), false)
    ])
  }
  missing = { for rule, twins in local.twins : rule => [for twin in twins : twin if !contains(local.rules, twin)] }
  added   = distinct(flatten([for rule in local.rules : local.missing[rule]]))

  # A rule for LDAP or RADIUS may hold a password.
  secretive = ".*(?:passwd|secrets)=.*"
  old_rules = [for rule in local.rules : try(sensitive(regex(local.secretive, rule)), rule)]
  new_rules = [
    for rule in distinct(flatten([for rule in local.rules : concat([rule], local.missing[rule])])) :
    try(sensitive(regex(local.secretive, rule)), rule)
  ]
}

# etcd, under whichever key Patroni has it.

locals {
  etcd_key = nonsensitive(concat([
    for key in setproduct(["etcd3", "etcd"], ["hosts", "host", "url"]) : key if can(local.config[key[0]][key[1]])
  ], [["", ""]])[0])
  etcd_was = nonsensitive(try(local.config[local.etcd_key[0]][local.etcd_key[1]], ""))
  etcd_old = [for entry in compact(try(split(",", local.etcd_was), local.etcd_was)) : trimspace(entry)]
  etcd_new = [
    for entry in local.etcd_old :
    try(replace(entry, regex("^(?:\\w+://)?\\[?(.*?)\\]?(?::\\d+)?/?$", entry)[0], local.moves[regex("^(?:\\w+://)?\\[?(.*?)\\]?(?::\\d+)?/?$", entry)[0]]), entry)
  ]
  etcd_moves = var.move_etcd && join(",", local.etcd_new) != join(",", local.etcd_old)
  etcd_address = {
    for entry in distinct(concat(local.etcd_old, local.etcd_new)) :
    entry => "${trimsuffix(replace(entry, "/^\\w+:///", ""), "/")}${can(regex(":\\d+/?$", entry)) ? "" : ":2379"}"
  }
}
