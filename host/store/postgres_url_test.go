package store

import (
	"crypto/tls"
	"net"
	"strings"
	"testing"
)

// Nothing is dialled: the options alone say what a connection would accept.
func TestAServerOnTheNetworkMustProveItsNameUnlessTheUserSaysOtherwise(t *testing.T) {
	for _, c := range []struct {
		rest, variable string
		verified       bool
	}{
		{"db.test/t", "", true},
		{"db.test/t?application_name=sslmode", "", true},
		{"localhost,db.test/t", "", true},
		{"/t?host=db.test", "", true},
		{"db.test/t?connect_timeout=1&sslmode=disable", "", false},
		{"db.test/t", "require", false},
		{"localhost/t", "", false},
		{"[::1]:5432/t", "", false},
		{"/t?host=/run/postgresql", "", false},
	} {
		t.Setenv("PGSSLMODE", c.variable)
		config, err := parseURL("postgres://ana:pw@" + c.rest)
		if err != nil {
			t.Fatal(c.rest, err)
		}
		verifies := func(c *tls.Config) bool { return c != nil && !c.InsecureSkipVerify }
		all := verifies(config.TLSConfig)
		for _, fallback := range config.Fallbacks {
			all = all && verifies(fallback.TLSConfig)
		}
		if all != c.verified {
			t.Errorf("%s with PGSSLMODE=%s: verified is %v", c.rest, c.variable, all)
		}
	}
}

func TestAServerWithNoTLSIsExplained(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			_, _ = conn.Read(make([]byte, 8))
			_, _ = conn.Write([]byte("N"))
		}
	}()
	_, err = Connect("postgres://ana:pw@"+listener.Addr().String()+"/t?sslmode=verify-full", false)
	if err == nil || !strings.Contains(err.Error(), "sslmode=disable") {
		t.Errorf("got %v, and no remedy", err)
	}
}
