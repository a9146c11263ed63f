# A local that refers to host has a value for each host. Patroni's settings hold passwords, so only what is named
# nonsensitive here is ever shown.

locals {
  names    = [for h in group.patroni : h.name]
  live     = [for h in group.patroni : h.name if !h.lost]
  machines = distinct([for h in concat(group.patroni, try(group.etcd, [])) : h.name])

  candidates = {
    for h in group.all : h.name => [
      for ip in data.own[h.name].ips : ip
      if can(h.vars.private_ip) ? try(parseip(h.vars.private_ip) == ip, false) : try(cidrcontains(var.private_cidr, ip), false)
    ] if contains(local.machines, h.name)
  }
  private = { for name, ips in local.candidates : name => ips[0] }
  # An address that two hosts have, as a bridge for containers does, says nothing about either.
  owners = { for pair in flatten([for name, own in data.own : [for ip in own.ips : { ip = ip, name = name }]]) : pair.ip => pair.name... }
  owned  = { for ip, names in local.owners : ip => local.private[names[0]] if length(distinct(names)) == 1 }

  # A member's old addresses are those in its settings or, if those have only names, its own.
  configured = {
    for name, m in local.was : name => [
      for address in setsubtract(concat([m.api[0], m.connect[0]], split(",", m.listen[0])), concat(local.wildcards, local.loopback)) :
      parseip(address) if can(parseip(address))
    ]
  }
  moves = merge(concat([var.clients], [
    for name, ips in local.configured : {
      for ip in distinct(coalescelist(ips, [for ip in data.own[name].ips : ip if can(local.owned[ip])])) :
      ip => local.private[name] if ip != local.private[name]
    }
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
  primaries = [for url in flatten([for name in local.live : local.apis[name]]) : "${url}/primary"]
  # An allowlist may not have the private address yet, which is where a request to that one comes from.
  commands = contains(local.wildcards, local.me.api_listen[0]) && length(local.me.allowlist) > 0 ? reverse(local.own_api) : local.own_api

  # Requests go through SSH, and the certificate has been seen to name the private address.
  client_cert = nonsensitive(try(local.config.ctl.certfile, local.config.restapi.certfile, ""))
  client_key  = nonsensitive(try(local.config.ctl.keyfile, local.config.restapi.keyfile, ""))
  login       = try(local.config.ctl.authentication, local.config.restapi.authentication, null)
  password    = try("${local.login.username}:${local.login.password}", local.config.restapi.auth, "")
  headers     = nonsensitive(local.password == "") ? {} : { Authorization = "Basic ${base64encode(local.password)}" }

  all_stream = [
    for primary in local.live :
    { replication = [for name in local.live : { application_name = local.was[name].name, state = "streaming" } if name != primary] }
  ]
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
  rules_of = {
    for name, from in local.rules_from : name =>
    nonsensitive(from == "own" ? local.own_rules[name] : from == "shared" ? local.shared_rules : compact(split("\n", data.hba[name].stdout)))
  }
  rules     = local.rules_of[host.name]
  all_rules = distinct(flatten(values(local.rules_of)))

  rule_parts = "^(\\s*host\\w*\\s+(?:\"[^\"]*\"|\\S)+\\s+(?:\"[^\"]*\"|\\S)+\\s+)([0-9a-fA-F:.]+/\\d+)(\\s.*)$"
  twins = {
    for rule in local.all_rules : rule => distinct([
      for old, new in local.moves : "${regex(local.rule_parts, rule)[0]}${new}/${strcontains(new, ":") ? 128 : 32}${regex(local.rule_parts, rule)[2]}"
      if try(cidrcontains(regex(local.rule_parts, rule)[1], old), false) && !try(cidrcontains(regex(local.rule_parts, rule)[1], new), false)
    ])
  }
  missing = { for rule, twins in local.twins : rule => [for twin in twins : twin if !contains(local.rules, twin)] }
  added   = distinct(flatten([for rule in local.rules : local.missing[rule]]))

  # The first rule that fits decides. So a copy would give more than the old address had, if it came after a rule that
  # cannot be copied, or if it is there already but behind another that fits.
  copied   = [for i, rule in local.rules : i if length(local.missing[rule]) > 0]
  harmless = "^\\s*(?:#|local\\s|$|host\\w*\\s+\\S+\\s+\\S+\\s+(?:all|samehost|samenet|localhost|127\\.[0-9.]+|::1)\\s)"
  uncopied = [
    for i, rule in local.rules : i
    if(can(regex(local.rule_parts, rule)) ? endswith(rule, "(hidden)") && length(local.twins[rule]) > 0 : !can(regex(local.harmless, rule)))
    && i <= max(concat([-1], local.copied)...)
  ]
  networks = { for rule, twins in local.missing : rule => [for r in concat([rule], twins) : try(regex(local.rule_parts, r)[1], "")] }
  overtaken = [
    for i, rule in local.rules : i
    if anytrue(flatten([
      for twin in setintersection(local.twins[rule], local.rules) : [
        for j, between in local.rules : contains(local.networks[between], local.networks[twin][0])
        if j > i && j < index(local.rules, twin) && length(local.missing[between]) > 0
      ]
    ]))
  ]
  doubtful = [for i in concat(local.uncopied, local.overtaken) : join(" ", slice(concat(regexall("\\S+", local.rules[i]), ["", "", ""]), 0, 4))]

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
    try(replace(entry, regex("^(?:\\w+://)?\\[?(.*?)\\]?(?::\\d+)?/?$", entry)[0], local.owned[regex("^(?:\\w+://)?\\[?(.*?)\\]?(?::\\d+)?/?$", entry)[0]]), entry)
  ]
  etcd_moves = var.move_etcd && join(",", local.etcd_new) != join(",", local.etcd_old)
  etcd_address = {
    for entry in distinct(concat(local.etcd_old, local.etcd_new)) :
    entry => "${trimsuffix(replace(entry, "/^\\w+:///", ""), "/")}${can(regex(":\\d+/?$", entry)) ? "" : ":2379"}"
  }
}
