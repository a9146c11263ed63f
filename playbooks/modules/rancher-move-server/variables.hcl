variable "servers" {
  description = "Every server, by host: the results of a rancher_node block."

  validation {
    condition     = can([for server in var.servers : server.etcd_id])
    error_message = "servers must be the results of a rancher_node block, by host."
  }
}

variable "address" {
  description = "The server's new address. Every server's tls-san must have it, and the old one."
  type        = string
}

variable "settings" {
  description = "What to set in its configuration: node-ip, with that address, and whatever goes with it."
  type        = map(string)
}

variable "allow_outage" {
  description = "Whether to accept a cluster that has no member to spare."
  type        = bool
  default     = false
}

variable "timeout" {
  description = "How long a server may take to restart, and then to be ready."
  type        = string
  default     = "10m"
}
