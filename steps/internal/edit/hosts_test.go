package edit

import "testing"

func TestHosts(t *testing.T) {
	for _, c := range []struct{ before, address, want string }{
		{"127.0.0.1 localhost", "10.0.0.1", "127.0.0.1 localhost\n10.0.0.1 api.test\n"},
		{"", "10.0.0.1", "10.0.0.1 api.test\n"},
		{
			"\uFEFF\r\n 1.1.1.1\tAPI.test # mine\r\n::1 a\r\n", "10.0.0.1",
			"\uFEFF\r\n 10.0.0.1\tAPI.test # mine\r\n::1 a\r\n",
		},
		{"1.1.1.1 a api.test b\n", "10.0.0.1", "1.1.1.1 a b\n10.0.0.1 api.test\n"},
		{"1.1.1.1 api.test\n2.2.2.2 api.test\n", "10.0.0.1", "10.0.0.1 api.test\n"},
		{
			"# 1.1.1.1 api.test\n1.1.1.1 api.test.a x.api.test # api.test\n", "",
			"# 1.1.1.1 api.test\n1.1.1.1 api.test.a x.api.test # api.test\n",
		},
		{"::1 a\n1.1.1.1 api.test", "", "::1 a\n"},
		{"1.1.1.1 api.test\nfd00::1 a api.test\n", "10.0.0.1", "10.0.0.1 api.test\nfd00::1 a api.test\n"},
		{"fd00::1 api.test\n1.1.1.1 api.test\n", "fd00::2", "fd00::2 api.test\n1.1.1.1 api.test\n"},
		{"fd00::1 api.test\n1.1.1.1 api.test\n", "", ""},
		{"10.0.0.1 a api.test\n", "10.0.0.1", "10.0.0.1 a api.test\n"},
	} {
		got := []byte(c.before)
		for range 2 {
			var err error
			got, err = Hosts(got, "api.test", c.address)
			if err != nil || string(got) != c.want || HostAddress(got, "api.test") != c.address {
				t.Errorf("%q gives %q: %v", c.before, got, err)
			}
		}
	}
}
