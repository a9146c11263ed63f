variable "clb" {
  description = "Name of the load balancer to move from: a Classic Load Balancer, or an NLB other than nlb."
  type        = string
}

variable "nlb" {
  description = "Name of the new NLB. By default, the name that rke2-aws-tf 2.5 gives it, or else the CLB's name."
  type        = string
  default     = ""
}

variable "autoscaling_group" {
  description = "Name of the servers' Auto Scaling group. By default, the group that is attached to either load balancer."
  type        = string
  default     = ""
}

variable "security_groups" {
  description = "Security groups of the NLB, whose traffic the servers must allow. By default, those of the old load balancer."
  type        = list(string)
  default     = []
}

variable "region" {
  description = "AWS region to use instead of the one from the environment or the profile."
  type        = string
  default     = ""
}

variable "profile" {
  description = "AWS profile to use instead of the one from the environment."
  type        = string
  default     = ""
}

variable "dns_name" {
  description = "Your own DNS name that points at the CLB. The servers' certificates must already have it."
  type        = string
  default     = ""
}

variable "route53" {
  description = "Whether to repoint dns_name in Route 53. If not, the run pauses for you to do it."
  type        = bool
  default     = true
}

variable "kubeconfigs" {
  description = "Paths of kubeconfigs on this machine to repoint."
  type        = list(string)
  default     = []
}

variable "terraform" {
  description = "Whether to write Terraform import and removed blocks, and pause for you to apply them."
  type        = bool
  default     = true
}

variable "terraform_module" {
  description = "Address of the rke2-aws-tf module in your Terraform configuration. Empty if it is the root module."
  type        = string
  default     = "module.rke2"

  validation {
    condition     = can(regex("^(module\\.[\\w-]+(\\[[^\\]\\n]+\\])?(\\.module\\.[\\w-]+(\\[[^\\]\\n]+\\])?)*)?$", var.terraform_module))
    error_message = "terraform_module must be the address of a module, such as module.rke2."
  }
}

variable "terraform_file" {
  description = "Path of the file to write the Terraform blocks to. The blocks for a rollback go to the same path with .back appended."
  type        = string
  default     = "migrate-nlb.tf"
}

variable "delete_clb" {
  description = "Whether to delete the CLB at the end, which cannot be undone."
  type        = bool
  default     = false
}

variable "allow_other_nodes" {
  description = "Whether the cluster may have Nodes that are not in the inventory. You must then repoint or replace them."
  type        = bool
  default     = false
}

variable "agent_batch" {
  description = "How many agents restart at a time."
  type        = number
  default     = 2
}

variable "node_timeout" {
  description = "How long a node may take to restart, and then to be ready."
  type        = string
  default     = "10m"
}

variable "balancer_timeout" {
  description = "How long AWS may take to provision a load balancer, to drain a server, or to report it as healthy."
  type        = string
  default     = "15m"
}

variable "dns_timeout" {
  description = "How long a change of the DNS record may take, including its TTL."
  type        = string
  default     = "2h"
}

variable "check_timeout" {
  description = "How long the NLB may take to work from every node. Its new name needs time to resolve."
  type        = string
  default     = "5m"
}

variable "preflight_timeout" {
  description = "How long a preflight check may take to pass."
  type        = string
  default     = "15s"
}

variable "patience" {
  description = "How long to keep requesting the name from a supervisor before restarting it without its cached certificate."
  type        = string
  default     = "30s"
}
