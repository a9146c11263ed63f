package etcd

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/migrate/migrate/steps/internal/edit"
)

// etcd's config file has types where its flags have text. These say which setting has which.
var (
	durationSetting = regexp.MustCompile(
		`-(time|duration)$|^grpc-keepalive-|(batch|sleep|notify)-interval$|^discovery-.*-timeout$`)
	listSetting = regexp.MustCompile(`^(cipher-suites|log-outputs)$|-cert-allowed-(cn|hostname)$`)
	textSetting = regexp.MustCompile(`^(auto-compaction-retention|name|initial-cluster-token)$`)
	// The file ignores these under their flags' names.
	flagOnlySetting = regexp.MustCompile(
		`^(raft-.*-timeout|socket-reuse-.*|.*crl-file|discovery-(token|endpoints)|experimental-peer-skip-.*)$`)
	typedValue = regexp.MustCompile(`^(true|false|0|-?[1-9]\d*)$`)
)

// inConfigFile turns the value of a flag into that of the config file, as JSON.
func inConfigFile(setting, value string) (json.RawMessage, error) {
	switch {
	case flagOnlySetting.MatchString(setting):
		return nil, fmt.Errorf("etcd's config file has no key %s. Edit it by hand, and then restart with no settings",
			setting)
	case durationSetting.MatchString(setting):
		duration, err := time.ParseDuration(value)
		return strconv.AppendInt(nil, duration.Nanoseconds(), 10), err
	case listSetting.MatchString(setting):
		return json.Marshal(splitList(value))
	case typedValue.MatchString(value) && !textSetting.MatchString(setting):
		return json.RawMessage(value), nil
	}
	return json.Marshal(value)
}

// readConfigFile returns a setting of the config file as its flag would take it.
func readConfigFile(content []byte, setting string) (value string, found bool, err error) {
	if items, _ := edit.ReadYAMLList(content, yamlKey(setting)); len(items) > 0 { // what is no list is read below
		return strings.Join(items, ","), true, nil
	}
	value, found, err = edit.ReadYAML(content, yamlKey(setting))
	if nanoseconds, notOne := strconv.ParseInt(value, 10, 64); notOne == nil && durationSetting.MatchString(setting) {
		value = time.Duration(nanoseconds).String()
	}
	return value, found, err
}

// sameValue takes 1m for 60s.
func sameValue(setting, a, b string) bool {
	one, errA := time.ParseDuration(a)
	other, errB := time.ParseDuration(b)
	return a == b || (durationSetting.MatchString(setting) && errA == nil && errB == nil && one == other)
}
