variable "names" {
  description = "The DNS names and IP addresses to add."
  type        = list(string)

  validation {
    condition     = length(var.names) > 0
    error_message = "Give at least one name, as in --var 'names=[\"api.example.com\"]'."
  }

  validation {
    condition     = !strcontains(join(",", var.names), "*")
    error_message = "Most releases never serve a wildcard on the supervisor's port. Give each name in full."
  }
}

variable "ca_key_file" {
  description = "For kubeadm with an external CA: its key, as a file on this machine."
  type        = string
  default     = ""
}

variable "drain" {
  description = "The AWS balancers to take each server out of while it restarts: `clb`, `target_groups`, `region`, `profile`, and `instances` by host, for which a host's var `instance_id` does as well. Give `autoscaling_group` if it uses ELB health checks, which are then suspended."
  type = object({
    autoscaling_group = optional(string, "")
    clb               = optional(string, "")
    target_groups     = optional(list(string), [])
    instances         = optional(map(string), {})
    region            = optional(string, "")
    profile           = optional(string, "")
  })
  default = {}
}

variable "node_timeout" {
  description = "How long a server may take to restart, and then to be ready."
  type        = string
  default     = "10m"
}

variable "balancer_timeout" {
  description = "How long a balancer may take to drain a server, or to find it healthy."
  type        = string
  default     = "15m"
}

variable "preflight_timeout" {
  description = "How long an opening check may take to hold."
  type        = string
  default     = "15s"
}

variable "patience" {
  description = "How long to ask a supervisor for a name before restarting it without its cached certificate."
  type        = string
  default     = "30s"
}

variable "sign_command" {
  description = "For a CA whose key is elsewhere: a script on this machine that gets a signing request as its input, and prints the certificate."
  type        = string
  default     = ""
}

variable "max_gap" {
  description = "Stop if etcd answers no read for this long."
  type        = string
  default     = "15s"
}
