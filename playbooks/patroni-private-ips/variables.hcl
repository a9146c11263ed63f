variable "private_cidr" {
  description = "The private network. Not needed if each host has the var private_ip."
  type        = string
  default     = ""
}

variable "config_file" {
  description = "Patroni's settings on each host."
  type        = string
  default     = "/etc/patroni/config.yml"
}

variable "unit" {
  description = "Patroni's systemd unit."
  type        = string
  default     = "patroni"
}

variable "postgres_user" {
  description = "Whom PostgreSQL runs as."
  type        = string
  default     = "postgres"
}

variable "clients" {
  description = "The private address of each client, by its old one. pg_hba.conf gives it the same rights at both."
  type        = map(string)
  default     = {}
}

variable "keep_listening" {
  description = "Has PostgreSQL listen on its old addresses too."
  type        = bool
  default     = false
}

variable "move_etcd" {
  description = "Has Patroni reach etcd at the private addresses of the hosts in the groups patroni and etcd."
  type        = bool
  default     = true
}

variable "soak" {
  description = "How long the cluster must stay well after each member, before the next has its turn."
  type        = string
  default     = null
}

variable "max_gap" {
  description = "The run stops if there is no primary for longer."
  type        = string
  default     = "60s"
}

variable "member_timeout" {
  description = "For a switchover, a restart, and for replication to catch up."
  type        = string
  default     = "5m"
}
