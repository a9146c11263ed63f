variable "api_servers" {
  description = "The results of an etcd_api_server block, for the hosts that have an API server."

  validation {
    condition     = can([for server in var.api_servers : server.ready_url])
    error_message = "api_servers must be the results of an etcd_api_server block, by host."
  }
}

variable "add" {
  description = "URLs that the list must have."
  type        = list(string)
  default     = []
}

variable "remove" {
  description = "URLs that the list must not have."
  type        = list(string)
  default     = []
}

variable "timeout" {
  description = "How long an API server may take to restart, and then to be ready."
  type        = string
  default     = "3m"
}
