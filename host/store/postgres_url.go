package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

func parseURL(address string) (*pgconn.Config, error) {
	// A stray sign in the password would make a part of it the host, the database or an option, which errors name.
	const remedy = "write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with each of @ / ? # % in the password percent-encoded, or with the password in PGPASSWORD"
	_, rest, _ := strings.Cut(address, "://")
	if at := strings.LastIndex(rest, "@"); at >= 0 && strings.ContainsAny(rest[:at], "@/?#") || strings.Contains(rest, "#") {
		return nil, errors.New("the database's URL is ambiguous: " + remedy)
	}
	config, err := pgconn.ParseConfig(address)
	// The default, "prefer", shows the password and the log to whoever answers (PostgreSQL's manual, libpq, "SSL Support").
	if base, options, _ := strings.Cut(address, "?"); err == nil && crossesNetwork(config) &&
		!strings.Contains("&"+options, "&sslmode=") && os.Getenv("PGSSLMODE") == "" {
		config, err = pgconn.ParseConfig(strings.TrimSuffix(base+"?sslmode=verify-full&"+options, "&"))
	}
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("the database's URL names a file that cannot be read: %w", file)
	} else if err != nil { // which may quote the password
		return nil, errors.New("the database's URL or one of its options cannot be read: " + remedy)
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, patience)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "tollgate")
	config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite // of several hosts, the primary
	return config, nil
}

func crossesNetwork(config *pgconn.Config) bool {
	remote := func(to *pgconn.FallbackConfig) bool {
		network, _ := pgconn.NetworkAddress(to.Host, to.Port)
		return network == "tcp" && to.Host != "localhost" && !net.ParseIP(to.Host).IsLoopback()
	}
	return remote(&pgconn.FallbackConfig{Host: config.Host}) || slices.ContainsFunc(config.Fallbacks, remote)
}
