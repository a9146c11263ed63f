# Gives a file its whole content, or moves it to the backups.
step "file" "motd" {
  hosts   = group.app
  path    = "/etc/motd"
  content = "This is ${host.name}.\n"
  mode    = "0644"
}

# Edits `NAME=value` lines, and flags inside a value.
step "env" "port" {
  hosts     = group.app
  path      = "/etc/default/app"
  set       = { PORT = 8443, "APP_ARGS[\"--log\"]" = "debug" }
  add       = { PEERS = ["10.0.0.12"] }
  separator = ","
}

# Edits YAML or JSON, and flags in a list of arguments.
step "yaml" "config" {
  hosts = group.app
  path  = "/etc/app/config.yaml"
  set   = { "server.port" = 8443 }
  add   = { "server.names" = ["app.example.test"] }
}

# Edits a systemd unit file or drop-in. A bare key is in `[Service]`.
step "unit" "flags" {
  hosts = group.app
  path  = "/etc/systemd/system/app.service"
  set   = { Restart = "always", "ExecStart[\"--port\"]" = 8443 }
}

# Replaces the line that `match` finds, or appends `line`. With `value` it replaces a part of the line.
step "line" "timeout" {
  hosts = group.app
  path  = "/etc/app/app.conf"
  match = "^timeout "
  line  = "timeout 30s"
}

# Gives a name one address in `/etc/hosts`, and leaves the other IP family alone; or takes it out. It warns if cloud-init owns the file.
step "hosts_entry" "api" {
  hosts   = group.app
  name    = "api.example.test"
  address = "10.0.0.10"
}

# Runs commands of your own. `done_when` is asked in the plan, before `run`, and after it until it holds.
step "command" "register" {
  hosts     = group.app
  env       = { NODE = host.name }
  done_when = "registry has \"$NODE\""
  run       = "registry add \"$NODE\""
  undo      = "registry remove \"$NODE\""
}

# Starts or stops a service, and restarts or reloads it after edits. It is done when a new process runs.
# Undone, it is in its earlier state, and restarts after the edits have been undone.
step "service" "app" {
  hosts = group.app
  unit  = "app"
  state = "running"
}

# Loads an nftables table of its own, now and at each boot. No other table is touched, and only confirmed rules are kept
# for the next boot. It needs `nft` and systemd.
step "firewall" "close" {
  hosts        = group.app
  table        = "app"
  revert_after = "1m"
  rules        = <<-END
    chain input {
      type filter hook input priority 0
      tcp dport 8080 drop
    }
  END
}

# Reissues a certificate, by default with its key, subject, dates and extensions kept. It is signed on the controller.
step "certificate" "name" {
  hosts    = group.app
  path     = "/etc/app/tls.crt"
  ca_cert  = "/etc/app/ca.crt"
  ca_key   = "/etc/app/ca.key"
  ca_host  = group.app[0].name
  add_sans = ["app.example.test", host.address]
}

# Holds when an expression is true. It is not polled.
check "assert" "enough" {
  via       = "local"
  condition = length(group.app) >= 2
  message   = "One host would mean an outage. Add another to the group app."
}

# Holds when a read-only command exits with 0.
check "command" "healthy" {
  hosts = group.app
  run   = "appctl status"
}

# Holds when a port is as expected, seen from the host.
check "tcp" "listening" {
  hosts   = group.app
  address = hostport(host.address, 8443)
}

# Holds when the served certificate is trusted and valid for the names, or is the one in a file.
check "tls" "served" {
  hosts   = group.app
  address = "127.0.0.1:8443"
  ca_cert = "/etc/app/ca.crt"
  names   = ["app.example.test"]
}

# Holds when a GET gives that status. It follows no redirect.
check "http" "ready" {
  hosts    = group.app
  url      = "http://127.0.0.1:8080/ready"
  contains = "ok"
}

# The host's IP addresses.
data "addresses" "own" {
  hosts = group.app
}

# A file on the host.
data "file" "release" {
  hosts = group.app
  path  = "/etc/os-release"
}

# What a read-only command prints.
data "command" "version" {
  hosts = group.app
  run   = ["appctl", "--version"]
}

# The first certificate in a file.
data "certificate" "current" {
  hosts = group.app
  path  = "/etc/app/tls.crt"
}
