variable "snapshot" {
  description = "A snapshot to restore on all members: a path on this machine, or HOST:PATH. By default the data comes from a survivor."
  type        = string
  default     = ""
}

variable "survivor" {
  description = "The host to recover from. By default it is the one with the latest log."
  type        = string
  default     = ""
}

variable "even_with_quorum" {
  description = "Whether to replace the data of a cluster that serves."
  type        = bool
  default     = false
}

variable "skip_hash_check" {
  description = "Whether to take a snapshot that does not end in its digest, as a copy of member/snap/db does not."
  type        = bool
  default     = false
}

variable "bump_revision" {
  description = "What to add to the revision, so that it does not run backwards for any client."
  type        = number
  default     = 1000000000

  validation {
    condition     = var.bump_revision >= 0
    error_message = "bump_revision must be 0 or more."
  }
}

variable "tools" {
  description = "A folder on each host with etcdutl, or etcdctl before 3.6. By default they are looked for beside etcd, or in its image."
  type        = string
  default     = ""
}

variable "etcd_user" {
  description = "With etcd's authentication on: a user with the role root."
  type        = string
  default     = "root"
}

variable "etcd_password" {
  description = "That user's password. Without one, each member's host needs root's client certificate."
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
