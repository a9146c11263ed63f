variable "api_servers" {
  description = "Results of an etcd_api_server block, for the hosts that have an API server."

  validation {
    condition     = can([for server in var.api_servers : server.ready_url])
    error_message = "api_servers must be the results of an etcd_api_server block, by host."
  }
}

variable "add" {
  description = "URLs that the API server's list must contain."
  type        = list(string)
  default     = []
}

variable "remove" {
  description = "URLs that the API server's list must not contain."
  type        = list(string)
  default     = []
}

variable "timeout" {
  description = "How long an API server may take to restart, and then to be ready."
  type        = string
  default     = "3m"
}
