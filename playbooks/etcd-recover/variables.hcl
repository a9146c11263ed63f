variable "snapshot" {
  description = "Snapshot to restore on all members: a path on this machine, or HOST:PATH. By default, the data comes from a surviving member."
  type        = string
  default     = ""
}

variable "survivor" {
  description = "Host to recover from. By default, the one with the latest log."
  type        = string
  default     = ""
}

variable "even_with_quorum" {
  description = "Whether to replace the data of a cluster that still has a quorum."
  type        = bool
  default     = false
}

variable "skip_hash_check" {
  description = "Whether to accept a snapshot with no integrity hash at its end, such as a copy of member/snap/db."
  type        = bool
  default     = false
}

variable "bump_revision" {
  description = "Amount to add to the revision, so that no client sees it go backwards."
  type        = number
  default     = 1000000000

  validation {
    condition     = var.bump_revision >= 0
    error_message = "bump_revision must be 0 or more."
  }
}

variable "tools" {
  description = "Directory on each host that contains etcdutl, or etcdctl before 3.6. By default, they are looked for next to etcd, or in its image."
  type        = string
  default     = ""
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

variable "member_timeout" {
  description = "How long a member or an API server may take to stop, to start, and then to serve."
  type        = string
  default     = "5m"
}

variable "data_timeout" {
  description = "How long it may take to read, copy or restore the data."
  type        = string
  default     = "1h"
}
