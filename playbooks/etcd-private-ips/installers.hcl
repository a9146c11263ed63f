locals {
  pairs = join(", ", [for name, ip in local.private_ip : "${ip} for ${name}"])

  kubeadm_note = <<-END
    kubeadm takes etcd's URLs from the address that each node's API server advertises. While that is public,
    `kubeadm upgrade` and `kubeadm init phase etcd local` undo the move, and break the cluster one member at a time,
    and `kubeadm reset` wipes a node but leaves its member as a dead voter. Before any of them, run node-internal-ip: ${local.pairs}.
    URLs in a directory that you give as --patches come back too, and so does a listen-metrics-urls in kubeadm-config.
  END

  # A static pod with no API server beside it is kubeadm's external etcd, which kubeadm upgrade does not touch.
  installers = distinct([
    for member in data.member : contains(["kubeadm", "sealos"], member.installer) && (local.external || length(local.stacked_on_kubeadm) == 0) ? "" : member.installer
  ])

  installer_notes = {
    "" = <<-END
      Put the private addresses in whatever wrote etcd's settings (Ansible, Puppet), or its next run will undo the move: ${local.pairs}.
      %{if !local.external}If kubeadm uses this as its external etcd, `kubeadm upgrade` puts back the old URLs until etcd.external.endpoints in kubeadm-config has the new ones.%{endif}
    END

    kubeadm = local.kubeadm_note
    sealos  = <<-END
      ${local.kubeadm_note}`sealos cert` copies the first master's etcd certificates over the others', without their private addresses.
      After it, run: migrate apply etcd-repair-certs
    END

    kubespray = <<-END
      In kubespray's inventory, set etcd_address and etcd_access_address (or ip and access_ip): ${local.pairs}.
      Add them to etcd_cert_alt_ips too. Until then, cluster.yml, upgrade-cluster.yml and scale.yml undo the move.
      With a cluster for events, move that too (unit = "etcd-events"), and set etcd_events_access_address. Its listeners follow etcd_address, and its URLs do not.
    END

    openshift = <<-END
      In openshift-ansible's inventory, set etcd_ip: ${local.pairs}.
      In older releases a role overrides that, so look at the etcd.conf that it would write before you run it.
      Its playbooks build etcdClientInfo from host names, so make those resolve to the private addresses on the masters.
      Until then, config.yml (deploy_cluster.yml), upgrade.yml and redeploy-certificates.yml undo the move. /etc/etcd/generated_certs still has the old certificates.
    END

    rke = <<-END
      Next run node-internal-ip, which writes a cluster.yml with each internal_address: ${local.pairs}. Never change a node's address, which wipes its data.
      The first `rke up` with it makes new certificates and restarts every member and API server without waiting, so expect a short loss of the quorum.
      Until then, `rke up` and `rke cert rotate` undo the move and break the cluster, and etcd-rolling-snapshots dials the public address.
      You may remove the old containers, named *-before-*. A rollback can do without them, but not without service-sidekick, so do not run `docker container prune`.
    END
  }
}
