variable "new_ca_cert" {
  description = "Path of your own new CA certificate on this machine. By default, a CA is generated."
  type        = string
  default     = ""
}

variable "new_ca_key" {
  description = "Path of the private key for new_ca_cert. The key stays on this machine."
  type        = string
  default     = ""
}

variable "new_peer_ca_cert" {
  description = "Path of your own new peer CA certificate on this machine, with any parent CAs, if the peers have a separate CA."
  type        = string
  default     = ""
}

variable "new_peer_ca_key" {
  description = "Path of the private key for new_peer_ca_cert."
  type        = string
  default     = ""
}

variable "sign_command" {
  description = "Script that signs certificates, for a CA whose key is not available. It runs on this machine, reads a signing request from standard input, and prints the certificate."
  type        = string
  default     = ""
}

variable "ca_key_file" {
  description = "Path of the old CA's private key, if it is on this machine. A generated key takes its place."
  type        = string
  default     = ""
}

variable "ca_key_passphrase" {
  description = "Passphrase of the CAs' private keys, if the keys are encrypted."
  type        = string
  default     = ""
  sensitive   = true
}

variable "new_keys" {
  description = "Whether each certificate also gets a new private key. After a leak, it must."
  type        = bool
  default     = true
}

variable "other_cas" {
  description = "What to do with a CA that the members trust but that signed none of their certificates: keep or remove. By default, such a CA is an error."
  type        = string
  default     = "ask"
}

variable "again" {
  description = "Whether to replace a CA even if this playbook created it within the last day."
  type        = bool
  default     = false
}

variable "renew_within" {
  description = "Renewal period: a certificate that expires within this time also gets new dates."
  type        = string
  default     = "2160h"
}

variable "watch_clients" {
  description = "How long to watch for clients outside the inventory, before asking for confirmation."
  type        = string
  default     = "10s"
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
