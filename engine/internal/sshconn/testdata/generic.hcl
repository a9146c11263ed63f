# Each kind that needs nothing of a host but a shell and its usual programs.
variable "open" {}
variable "closed" {}

data "file" "users" {
  via  = "target"
  path = "/etc/passwd"
}
data "command" "user" {
  via = "target"
  run = "id -un"
}
data "addresses" "own" {
  via = "target"
}
check "assert" "facts" {
  via       = "target"
  condition = startswith(data.users.content, "${data.user.stdout}:") && !contains(data.own.ips, "127.0.0.1")
  message   = "The data is wrong."
}

step "file" "new" {
  via     = "target"
  path    = "new"
  content = "it's new\n"
  mode    = "0600"
  owner   = "root:staff"
}
step "file" "old" {
  via    = "target"
  path   = "old"
  absent = true
}
step "env" "port" {
  via  = "target"
  path = "link.env"
  set  = { PORT = 443 }
}
step "yaml" "yaml" {
  via  = "target"
  path = "app.yaml"
  set  = { port = 443 }
}
step "unit" "unit" {
  via  = "target"
  path = "app.service"
  set  = { "ExecStart[\"--port\"]" = 443 }
}
step "line" "line" {
  via   = "target"
  path  = "app.conf"
  match = "^port "
  line  = "port 443"
}
step "hosts_entry" "api" {
  via     = "target"
  name    = "api.test"
  address = "192.0.2.7"
}
step "certificate" "app" {
  via      = "target"
  path     = "app.crt"
  ca_cert  = "ca.crt"
  ca_key   = "ca.key"
  add_sans = ["new.test"]
}
step "command" "own" {
  via       = "target"
  done_when = "test -e ran"
  run       = "touch ran"
  undo      = "rm -f ran"
}

data "certificate" "issued" {
  via  = "target"
  path = "app.crt"
}
check "assert" "issued" {
  via       = "target"
  condition = contains(data.issued.sans, "new.test")
  message   = "The name is missing."
}
check "command" "edited" {
  via = "target"
  run = "grep -q 443 app.env"
}
check "tcp" "ports" {
  for_each = { open = var.open, closed = var.closed }
  via      = "target"
  address  = each.value
  expect   = each.key
  timeout  = "20s"
}
check "tls" "served" {
  via      = "target"
  address  = var.open
  insecure = true
}
check "http" "page" {
  via      = "target"
  url      = "https://${var.open}/"
  insecure = true
  contains = "hello"
}
