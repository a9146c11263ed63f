variable "members" {
  description = "Every member, by host: a whole etcd_member block."
}

variable "api_servers" {
  description = "The results of an etcd_api_server block, for the hosts that have an API server."
}

variable "rotation" {
  description = "The result of an etcd_rotation block."
}

variable "adds" {
  description = "Whether to add the new CAs. If not, the old ones are taken out."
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
