variable "private_cidr" {
  description = "Private network in CIDR form. Not needed if each host has the var private_ip."
  type        = string
  default     = ""
}

variable "config_file" {
  description = "Path of Patroni's configuration file on each host."
  type        = string
  default     = "/etc/patroni/config.yml"
}

variable "unit" {
  description = "Name of Patroni's systemd unit."
  type        = string
  default     = "patroni"
}

variable "postgres_user" {
  description = "System user that PostgreSQL runs as."
  type        = string
  default     = "postgres"
}

variable "clients" {
  description = "Private address of each client, by its old address. pg_hba.conf gives both addresses the same access."
  type        = map(string)
  default     = {}
}

variable "keep_listening" {
  description = "Whether PostgreSQL also keeps listening on its old addresses."
  type        = bool
  default     = false
}

variable "move_etcd" {
  description = "Whether to point Patroni at etcd's private addresses, for the hosts in the groups patroni and etcd."
  type        = bool
  default     = true
}

variable "soak" {
  description = "How long the cluster must stay healthy after each member, before the run moves on to the next."
  type        = string
  default     = null
}

variable "max_gap" {
  description = "Longest time that there may be no primary before the run stops."
  type        = string
  default     = "60s"
}

variable "member_timeout" {
  description = "How long a switchover or a restart may take, and how long replication may take to catch up."
  type        = string
  default     = "5m"
}
