// Command etcd is the etcd server, built from its Go module so that the lab needs no download of its own.
// Under the name etcdutl it is that tool, which spares a second large program.
package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"go.etcd.io/etcd/etcdutl/v3/etcdutl"
	"go.etcd.io/etcd/server/v3/etcdmain"
)

func main() {
	if filepath.Base(os.Args[0]) != "etcdutl" {
		etcdmain.Main(os.Args)
		return
	}
	tool := &cobra.Command{Use: "etcdutl"}
	tool.AddCommand(etcdutl.NewSnapshotCommand(), etcdutl.NewVersionCommand())
	if tool.Execute() != nil {
		os.Exit(1)
	}
}
