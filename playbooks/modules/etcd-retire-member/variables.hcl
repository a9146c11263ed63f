variable "unit" {
  description = "Service that runs etcd, in the form that a service step takes."
  type        = string
}

variable "data_dir" {
  description = "Path of etcd's data directory."
  type        = string
}
