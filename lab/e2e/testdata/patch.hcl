variable "kind" {
  default = "ConfigMap"
}

data "kube_object" "all" {
  via        = "local"
  kubeconfig = "admin.conf"
  kind       = var.kind
  fields     = { token = "data.token-secret" }
}

step "kube_patch" "idle" {
  via         = "local"
  kubeconfig  = "admin.conf"
  api_version = "apps/v1"
  kind        = "Deployment"
  namespace   = "kube-system"
  name        = "idle"
  set = {
    "spec.template.spec.containers[0].resources.requests.cpu" = "0.5"
    "spec.template.spec.containers[0].readinessProbe"         = { tcpSocket = { port = 80 } }
    "spec.template.spec.containers[0].env[0].value"           = "new"
    "spec.template.spec.hostNetwork"                          = false
  }
}
