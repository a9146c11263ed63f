variable "endpoint" {
  description = "The new endpoint, as HOST:PORT. It must already lead to the API servers."
  type        = string

  validation {
    condition     = can(regex("^([\\w.-]+|\\[[0-9a-fA-F:]+\\]):[0-9]{1,5}$", var.endpoint))
    error_message = "Give a host and a port, and no scheme, such as api.example.com:6443 or [fd00::1]:6443."
  }
}

variable "old_endpoint" {
  description = "The endpoint to leave, as HOST:PORT. By default it is the one in cluster-info. Give it to finish a move that was begun by hand."
  type        = string
  default     = ""

  validation {
    condition     = can(regex("^$|^([\\w.-]+|\\[[0-9a-fA-F:]+\\]):[0-9]{1,5}$", var.old_endpoint))
    error_message = "Give a host and a port, and no scheme, such as 203.0.113.11:6443."
  }
}

variable "sign_command" {
  description = "For a CA whose key is elsewhere: a script on this machine that gets a signing request as its input, and prints the certificate."
  type        = string
  default     = ""
}

variable "ca_key_file" {
  description = "With an external CA: its key, as a file on this machine."
  type        = string
  default     = ""
}

variable "batch" {
  description = "How many workers' kubelets may restart at once."
  type        = number
  default     = 1
}

variable "node_timeout" {
  description = "How long a kubelet or a pod may take to restart, and then to report."
  type        = string
  default     = "5m"
}

variable "proxy_timeout" {
  description = "How long kube-proxy may take to restart on all nodes."
  type        = string
  default     = "1h"
}

variable "preflight_timeout" {
  description = "How long an opening check, or the proof of the new endpoint, may take to hold."
  type        = string
  default     = "30s"
}
