variable "names" {
  description = "DNS names and IP addresses to add."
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
  description = "Path of the CA's private key on this machine, for kubeadm with an external CA."
  type        = string
  default     = ""
}

variable "drain" {
  description = "AWS load balancers to drain each server from while it restarts: `clb`, `target_groups`, `region`, `profile`, and `instances` (IDs by host, or set the host var `instance_id`). Also set `autoscaling_group` if the group uses ELB health checks, which are then suspended."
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
  description = "How long a load balancer may take to drain a server, or to report it as healthy."
  type        = string
  default     = "15m"
}

variable "preflight_timeout" {
  description = "How long a preflight check may take to pass."
  type        = string
  default     = "15s"
}

variable "patience" {
  description = "How long to keep requesting a name from a supervisor before restarting it without its cached certificate."
  type        = string
  default     = "30s"
}

variable "sign_command" {
  description = "Script that signs certificates, for a CA whose key is not available. It runs on this machine, reads a signing request from standard input, and prints the certificate."
  type        = string
  default     = ""
}

variable "max_gap" {
  description = "Longest time that etcd may answer no reads before the run stops."
  type        = string
  default     = "15s"
}
