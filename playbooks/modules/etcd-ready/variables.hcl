variable "members" {
  description = "All members, by host: a whole etcd_member block."
}

variable "allow_outage" {
  description = "Whether to accept a cluster that has no member to spare."
  type        = bool
  default     = false
}

variable "allow_full" {
  description = "Whether to accept a cluster whose database has reached its quota."
  type        = bool
  default     = false
}

variable "max_gap" {
  description = "Longest time that the cluster may answer no reads before the run stops. With no member to spare, the limit is 2 minutes."
  type        = string
  default     = "15s"
}

variable "timeout" {
  description = "How long each check may take to pass."
  type        = string
  default     = "10s"
}
