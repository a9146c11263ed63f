variable "members" {
  description = "All members, by host: a whole etcd_member block."
}

variable "api_servers" {
  description = "Results of an etcd_api_server block, for the hosts that have an API server."
}

variable "rotation" {
  description = "Result of an etcd_rotation block."
}

variable "adds" {
  description = "Whether to add the new CAs. If false, the old CAs are removed."
  type        = bool
}

variable "allow_outage" {
  description = "Whether to accept a cluster that has no member to spare."
  type        = bool
  default     = false
}

variable "timeout" {
  description = "How long a member may take to restart, and then to catch up."
  type        = string
  default     = "3m"
}
