package ansible

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

var (
	// An IPv6 address needs brackets to take a port. Otherwise the port's colon is the only one outside a range.
	bracketedWithPort = regexp.MustCompile(`^\[((?:[^\[\]]|\[[^\[\]]*\])+)\]:([0-9]+)$`)
	withPort          = regexp.MustCompile(`^((?:[^:\[\]]|\[[^\]]*\])+):([0-9]+)$`)
	hostRange         = regexp.MustCompile(`^(?:([0-9]{0,18}):([0-9]{1,18})|([a-zA-Z]):([a-zA-Z]))(?::([0-9]{1,18}))?$`)

	errRange = errors.New("write a range as [1:9], [01:20], [a:f] or, with a step, [1:9:2]. " +
		"An IPv6 address has brackets only before a port")
	errTooMany = fmt.Errorf("ranges may stand for %d hosts in all, and these stand for more. Check their bounds",
		MaxHosts)
)

// Expand returns the hosts that a pattern such as web[01:03]:2222 stands for, and its port or 0.
// It refuses more than limit.
func Expand(pattern string, limit int) (names []string, port int, err error) {
	const longest = 1000
	if len(pattern) > longest {
		return nil, 0, fmt.Errorf("it is longer than %d bytes, so check that this file is an inventory", longest)
	}
	parts := bracketedWithPort.FindStringSubmatch(pattern)
	if parts == nil {
		parts = withPort.FindStringSubmatch(pattern)
	}
	if parts != nil {
		pattern = parts[1]
		port, err = strconv.Atoi(parts[2])
		if err != nil || port < 1 || port > 65535 {
			return nil, 0, errors.New("give a port from 1 to 65535")
		}
	}
	names = []string{""}
	for {
		head, rest, found := strings.Cut(pattern, "[")
		fills := []string{""}
		if found {
			var bounds string
			bounds, pattern, found = strings.Cut(rest, "]")
			if !found {
				return nil, 0, errRange
			}
			fills, err = expandRange(bounds, max(limit/len(names), 1))
			if err != nil {
				return nil, 0, err
			}
		}
		longer := make([]string, 0, len(names)*len(fills))
		for _, name := range names {
			for _, fill := range fills {
				longer = append(longer, name+head+fill)
			}
		}
		names = longer
		if !found {
			return names, port, nil
		}
	}
}

func expandRange(bounds string, limit int) ([]string, error) {
	parts := hostRange.FindStringSubmatch(bounds)
	if parts == nil {
		return nil, errRange
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // a missing start is 0
		return n
	}
	from, to, step, width := number(parts[1]), number(parts[2]), 1, 0
	if parts[3] != "" {
		from = strings.Index(letters, parts[3])
		to = strings.Index(letters, parts[4])
	}
	if parts[5] != "" {
		step = number(parts[5])
	}
	if len(parts[1]) > 1 && parts[1][0] == '0' {
		width = len(parts[1])
	}
	switch {
	case width != 0 && width != len(parts[2]):
		return nil, errors.New("give both ends of a padded range the same length, as in [01:20]")
	case from > to:
		return nil, errors.New("the range ends before it starts, so swap its ends")
	case step == 0:
		return nil, errors.New("give the range a step of 1 or more")
	case (to-from)/step >= limit:
		return nil, errTooMany
	}
	var fills []string
	for i := from; i <= to; i += step {
		if parts[3] != "" {
			fills = append(fills, letters[i:i+1])
		} else {
			fills = append(fills, fmt.Sprintf("%0*d", width, i))
		}
	}
	return fills, nil
}
