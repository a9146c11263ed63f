// Package steps holds the kinds that come with migrate.
package steps

import (
	"slices"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/aws"
	"github.com/migrate/migrate/steps/internal/cert"
	"github.com/migrate/migrate/steps/internal/etcd"
	"github.com/migrate/migrate/steps/internal/kube"
	"github.com/migrate/migrate/steps/internal/packages"
	"github.com/migrate/migrate/steps/internal/rancher"
	"github.com/migrate/migrate/steps/internal/system"
	"github.com/migrate/migrate/steps/internal/tree"
	"github.com/migrate/migrate/steps/internal/web"
)

// All returns every kind, in a slice that the caller may add to.
func All() []kind.Kind {
	routes := new(etcd.Routes)
	sessions := new(aws.Sessions)
	return slices.Concat(stepKinds(routes, sessions), checkKinds(routes, sessions), dataKinds(sessions))
}

func stepKinds(routes *etcd.Routes, sessions *aws.Sessions) []kind.Kind {
	return slices.Concat(
		withSubject("General",
			system.FileKind(),
			tree.DirectoryKind(),
			tree.LinkKind(),
			tree.MoveKind(),
			tree.MountKind(),
			system.EnvKind(),
			system.YAMLKind(),
			system.TOMLKind(),
			system.INIKind(),
			system.UnitKind(),
			system.FlagsKind(),
			system.LineKind(),
			system.HostsEntryKind(),
			system.CommandKind(),
			system.ManualKind(),
			system.ServiceKind(),
			packages.Kind(),
			system.RebootKind(),
			system.FirewallKind(),
			cert.CertificateKind(),
			cert.RootKind(),
			cert.BundleKind(),
			web.StepKind(),
		),
		withSubject("etcd",
			etcd.SnapshotKind(),
			etcd.SettingsKind(),
			etcd.ConfigureKind(),
			etcd.StageKind(),
			etcd.DowngradeKind(routes),
			etcd.ClusterVersionKind(routes),
			etcd.ServersKind(),
			etcd.PeerURLsKind(routes),
			etcd.LeaderTransferKind(routes),
			etcd.InstallKind(),
			etcd.EmptyDataKind(),
			etcd.MembershipKind(routes),
			etcd.ToolsKind(),
			etcd.SalvageKind(),
			etcd.RestoreKind(),
		),
		withSubject("Kubernetes",
			kube.KubeconfigKind(),
			kube.ConfigMapKind(),
			kube.PatchKind(),
			kube.RestartKind(),
			kube.ServingKind(),
		),
		withSubject("Rancher",
			rancher.SettingKind(),
			rancher.RestartKind(),
			rancher.CertificateKind(),
			rancher.ClusterFileKind(),
		),
		withSubject("AWS",
			aws.NLBKind(sessions),
			aws.TargetGroupKind(sessions),
			aws.ListenerKind(sessions),
			aws.AttachmentKind(sessions),
			aws.DrainKind(sessions),
			aws.SuspendKind(sessions),
			aws.SecurityGroupsKind(sessions),
			aws.RepointKind(sessions),
			aws.DeleteCLBKind(sessions),
		),
	)
}

func checkKinds(routes *etcd.Routes, sessions *aws.Sessions) []kind.Kind {
	return slices.Concat(
		withSubject("General",
			system.AssertKind(),
			system.QueryKind(),
			system.TCPKind(),
			cert.TLSKind(),
			web.CheckKind(),
			system.UnproxiedKind(),
		),
		withSubject("etcd",
			etcd.HealthKind(routes),
			etcd.QuorumKind(routes),
			etcd.SoundKind(routes),
			etcd.ConsistentKind(routes),
			etcd.UngrownKind(routes),
			etcd.ReadKind(routes),
			etcd.PeersKind(routes),
			etcd.ListedKind(routes),
			etcd.ConfinedKind(routes),
			etcd.ServingKind(),
			etcd.TrialKind(),
			etcd.InEffectKind(),
		),
		withSubject("Kubernetes",
			kube.AllowedKind(),
			kube.ReadyKind(),
			kube.NodeKind(),
			kube.KubeletKind(),
			kube.RolledOutKind(),
			kube.SignaturesKind(),
		),
		withSubject("Rancher",
			rancher.ReadyKind(),
			rancher.EndpointKind(),
		),
		withSubject("AWS",
			aws.HealthKind(sessions),
			aws.UserDataKind(sessions),
			aws.TokenKind(sessions),
			aws.UnreferencedKind(sessions),
		),
	)
}

func dataKinds(sessions *aws.Sessions) []kind.Kind {
	return slices.Concat(
		withSubject("General",
			system.AddressesKind(),
			system.FileDataKind(),
			system.CommandDataKind(),
			web.DataKind(),
			cert.DataKind(),
		),
		withSubject("etcd",
			etcd.DiscoveryKind(),
			etcd.ManagerKind(),
			etcd.ClientsKind(),
			etcd.APIServerKind(),
			etcd.MoveKind(),
			etcd.JoinKind(),
			etcd.ChangesKind(),
			etcd.UpgradeKind(),
			etcd.RotationKind(),
			etcd.RecoveryKind(),
			etcd.RepairsKind(),
			etcd.DoctorKind(),
		),
		withSubject("Kubernetes",
			kube.ObjectKind(),
			kube.HostKind(),
			kube.MentionsKind(),
			kube.DoctorKind(),
		),
		withSubject("Rancher",
			rancher.DoctorKind(),
			rancher.DiscoveryKind(),
			rancher.NodesKind(),
		),
		withSubject("AWS",
			aws.LoginKind(),
			aws.CLBDataKind(sessions),
			aws.NLBDataKind(sessions),
			aws.GroupDataKind(sessions),
			aws.RecordDataKind(sessions),
			aws.ReferencesKind(sessions),
		),
	)
}

// withSubject puts kinds on one page of the reference.
func withSubject(subject string, kinds ...kind.Kind) []kind.Kind {
	for i := range kinds {
		kinds[i].Subject = subject
		kinds[i].BuiltIn = true
	}
	return kinds
}
