variable "set" {
  description = "New values of settings, by flag name, such as { snapshot-count = 5000 }."
  type        = map(string)
  default     = {}
}

variable "remove" {
  description = "Settings to reset to their defaults."
  type        = list(string)
  default     = []
}

variable "etcd_user" {
  description = "Name of an etcd user with the root role, if etcd's authentication is on."
  type        = string
  default     = "root"
}

variable "etcd_password" {
  description = "Password of etcd_user. Without one, each member's host needs root's client certificate."
  type        = string
  default     = ""
  sensitive   = true
}

variable "allow_outage" {
  description = "Whether to continue when a lost host leaves no member to spare. Each restart then stops all reads and writes for a few seconds."
  type        = bool
  default     = false
}

variable "soak" {
  description = "How long the cluster must stay healthy after each member, before the run moves on to the next."
  type        = string
  default     = null
}

variable "max_gap" {
  description = "Longest time that the cluster may answer no reads before the run stops. With no member to spare, the limit is 2 minutes."
  type        = string
  default     = "15s"
}

variable "member_timeout" {
  description = "How long a member may take to restart, and then to catch up."
  type        = string
  default     = "3m"
}

variable "preflight_timeout" {
  description = "How long a preflight check may take to pass."
  type        = string
  default     = "10s"
}
