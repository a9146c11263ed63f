package functions

import (
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"net/url"
	"strings"

	"github.com/apparentlymart/go-cidr/cidr"
	"github.com/zclconf/go-cty/cty"
)

func cidrContains(args []string) (cty.Value, error) {
	network, _, err := networkAndNumbers(args[:1])
	if err != nil {
		return cty.NilVal, err
	}
	address, err := address(args[1])
	return cty.BoolVal(network.Contains(address.AsSlice())), err
}

func networkAndNumbers(args []string) (network *net.IPNet, numbers []*big.Int, err error) {
	_, network, err = net.ParseCIDR(args[0])
	if err != nil {
		return nil, nil, fmt.Errorf("%q is not a network such as 10.0.0.0/24", args[0])
	}
	for _, text := range args[1:] {
		number, ok := new(big.Int).SetString(text, 10)
		if !ok {
			return nil, nil, fmt.Errorf("%q is not a whole number", text)
		}
		numbers = append(numbers, number)
	}
	return network, numbers, nil
}

func cidrHost(args []string) (cty.Value, error) {
	network, numbers, err := networkAndNumbers(args)
	if err != nil {
		return cty.NilVal, err
	}
	host, err := cidr.HostBig(network, numbers[0])
	return cty.StringVal(host.String()), err
}

func cidrNetmask(args []string) (cty.Value, error) {
	network, _, err := networkAndNumbers(args)
	switch {
	case err != nil:
		return cty.NilVal, err
	case network.IP.To4() == nil:
		return cty.NilVal, errors.New("only an IPv4 network has a mask")
	}
	return cty.StringVal(net.IP(network.Mask).String()), nil
}

func cidrSubnet(args []string) (cty.Value, error) {
	network, numbers, err := networkAndNumbers(args)
	switch {
	case err != nil:
		return cty.NilVal, err
	case numbers[0].Sign() < 0 || numbers[1].Sign() < 0 || numbers[0].BitLen() > 8:
		return cty.NilVal, errors.New("give from 0 to 128 bits, and a number that is not negative")
	}
	subnet, err := cidr.SubnetBig(network, int(numbers[0].Int64()), numbers[1])
	if err != nil {
		return cty.NilVal, err
	}
	return cty.StringVal(subnet.String()), nil
}

// parseIP returns an address in its one standard spelling.
func parseIP(args []string) (cty.Value, error) {
	address, err := address(args[0])
	return cty.StringVal(address.String()), err
}

func address(text string) (netip.Addr, error) {
	address, err := netip.ParseAddr(text)
	if err != nil {
		return address, fmt.Errorf("%q is not an IP address", text)
	}
	return address.Unmap(), nil
}

func hostPort(args []string) (cty.Value, error) {
	return cty.StringVal(joinHostPort(args[0], args[1])), nil
}

// joinHostPort takes an IPv6 address with or without its brackets.
func joinHostPort(host, port string) string {
	return net.JoinHostPort(strings.Trim(host, "[]"), port)
}

func parseURL(text string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme == "" || parsed.Host == "" {
		return nil, fmt.Errorf("%q is not a URL such as https://10.0.0.1:2379", text)
	}
	return parsed, nil
}

func urlHost(args []string) (cty.Value, error) {
	parsed, err := parseURL(args[0])
	if err != nil {
		return cty.NilVal, err
	}
	return cty.StringVal(parsed.Hostname()), nil
}

func urlPort(args []string) (cty.Value, error) {
	parsed, err := parseURL(args[0])
	switch {
	case err != nil:
		return cty.NilVal, err
	case parsed.Port() != "":
		return cty.ParseNumberVal(parsed.Port())
	case parsed.Scheme == "https":
		return cty.NumberIntVal(443), nil
	case parsed.Scheme == "http":
		return cty.NumberIntVal(80), nil
	}
	return cty.NilVal, fmt.Errorf("%q has no port", args[0])
}

func urlWithHost(args []string) (cty.Value, error) {
	parsed, err := parseURL(args[0])
	if err != nil {
		return cty.NilVal, err
	}
	parsed.Host = strings.TrimSuffix(joinHostPort(args[1], parsed.Port()), ":")
	return cty.StringVal(parsed.String()), nil
}
