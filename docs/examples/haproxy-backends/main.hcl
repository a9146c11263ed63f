playbook {
  description = "Move HAProxy's back ends to new addresses, one balancer at a time."
  outage      = "None. A reload keeps the ports open, and lets old connections finish."
}

variable "servers" {
  description = "The new address and port of each server, by its name in haproxy.cfg."
  type        = map(string)

  validation {
    condition     = alltrue([for address in var.servers : can(regex("^\\S+:\\d+$", address))])
    error_message = "Write each as ADDRESS:PORT."
  }
}

variable "health_url" {
  description = "A URL that a balancer serves through its back ends."
  default     = "http://127.0.0.1/"
}

variable "stats_url" {
  description = "HAProxy's statistics as CSV. They need \"stats show-legends\" to list addresses."
  default     = "http://127.0.0.1:8404/stats;csv"
}

check "tcp" "reachable" {
  hosts    = group.balancers
  for_each = var.servers
  address  = each.value
  timeout  = "5s"
}

rolling "move" {
  hosts = group.balancers

  gate "http" "serving" {
    url = var.health_url
  }

  step "line" "server" {
    for_each = var.servers
    path     = "/etc/haproxy/haproxy.cfg"
    match    = "^\\s*server\\s+\\Q${each.key}\\E\\s+(\\S+)"
    value    = each.value
  }

  step "service" "haproxy" {
    unit       = "haproxy"
    reload     = true
    restart_on = [step.server]
  }

  check "http" "in_use" {
    for_each = var.servers
    url      = var.stats_url
    contains = ",${each.value},"
  }
}
