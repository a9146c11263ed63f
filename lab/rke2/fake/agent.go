package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"
)

// agent tries once to join through its server's URL, and then reports to the server that answered.
func (n node) agent() error {
	url := n.flags.last("server")
	ca, _, err := fetch(&tls.Config{InsecureSkipVerify: true}, url+"/cacerts")
	if err != nil {
		return err
	}
	trusting := &tls.Config{RootCAs: x509.NewCertPool()}
	trusting.RootCAs.AppendCertsFromPEM(ca)
	join := "/join/" + n.name + "?address=" + n.address() + "&external=" + n.flags.last("node-external-ip")
	certificate, server, err := fetch(trusting, url+join)
	if err != nil {
		return err
	}
	cache, err := json.Marshal(struct {
		ServerURL       string
		ServerAddresses []string
	}{url, []string{server}})
	if n.flags.last("disable-apiserver-lb") != "true" {
		err = errors.Join(err, write(n.path("agent/etc/"+n.program+"-agent-load-balancer.json"), cache))
	}
	err = errors.Join(err, write(n.path("agent/server-ca.crt"), ca),
		write(n.path("agent/client-kubelet.crt"), certificate), notifyReady())
	for tick := time.Tick(time.Second); err == nil; <-tick {
		if _, _, err := fetch(trusting, "https://"+server+join); err != nil {
			log.Print(err)
		}
	}
	return err
}

// address is node-ip or, as a kubelet has it, what the host's name resolves to.
func (n node) address() string {
	own, _ := net.LookupHost(n.name)
	return cmp.Or(append([]string{n.flags.last("node-ip")}, own...)...)
}

func fetch(config *tls.Config, url string) (body []byte, server string, err error) {
	client := http.Client{
		Timeout:   10 * time.Second,
		Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true},
	}
	response, err := client.Get(url)
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err = io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return body, response.Header.Get("Server-Address"), err
}
