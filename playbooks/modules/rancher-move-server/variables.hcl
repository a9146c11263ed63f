variable "servers" {
  description = "All servers, by host: the results of a rancher_node block."

  validation {
    condition     = can([for server in var.servers : server.etcd_id])
    error_message = "servers must be the results of a rancher_node block, by host."
  }
}

variable "address" {
  description = "New address of the server. Every server's tls-san must have both the new and the old address."
  type        = string
}

variable "settings" {
  description = "Settings for the server's configuration: node-ip with the new address, and any related settings."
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
